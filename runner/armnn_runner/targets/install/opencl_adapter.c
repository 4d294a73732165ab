/* A libOpenCL.so that makes PoCL's CPU device acceptable to Arm NN's GpuAcc backend.
 *
 * It is linked to libOpenCL.so.1, so every function that is not defined here is the real one.
 * The kernels that run are Arm's own; only the way they are found, built and launched changes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The few names that are needed from CL/cl.h, which the sysroot does not have. */
typedef void *handle;
enum { CL_SUCCESS = 0, CL_OUT_OF_HOST_MEMORY = -6, CL_INVALID_VALUE = -30, CL_DEVICE_EXTENSIONS = 0x1030 };
static const uint64_t CL_DEVICE_TYPE_ALL = 0xFFFFFFFF;

/* The Compute Library refuses a device without this extension, and passes this flag to use it. */
static const char NON_UNIFORM_EXTENSION[] = " cl_arm_non_uniform_work_group_size";
static const char NON_UNIFORM_FLAG[] = "-cl-arm-non-uniform-work-group-size";

static void *real_library;

__attribute__((constructor)) static void open_real_library(void)
{
    real_library = dlopen("libOpenCL.so.1", RTLD_NOW);
}

#define REAL(function) ((__typeof__(function) *)dlsym(real_library, #function))

/* Arm NN asks for a GPU. */
int32_t clGetDeviceIDs(handle platform, uint64_t type, uint32_t capacity, handle *devices, uint32_t *count)
{
    (void)type;
    return REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, capacity, devices, count);
}

int32_t clGetDeviceInfo(handle device, uint32_t key, size_t capacity, void *value, size_t *size)
{
    if (key != CL_DEVICE_EXTENSIONS)
        return REAL(clGetDeviceInfo)(device, key, capacity, value, size);

    size_t real_size;
    int32_t status = REAL(clGetDeviceInfo)(device, key, capacity, value, &real_size);
    if (status != CL_SUCCESS)
        return status;
    size_t needed = real_size + strlen(NON_UNIFORM_EXTENSION);
    if (size)
        *size = needed;
    if (!value)
        return CL_SUCCESS;
    if (capacity < needed)
        return CL_INVALID_VALUE;
    strcat(value, NON_UNIFORM_EXTENSION);
    return CL_SUCCESS;
}

int32_t clBuildProgram(handle program, uint32_t count, const handle *devices, const char *options,
                       void (*notify)(handle, void *), void *context)
{
    char *accepted = strdup(options ? options : "");
    if (!accepted)
        return CL_OUT_OF_HOST_MEMORY;
    for (char *flag; (flag = strstr(accepted, NON_UNIFORM_FLAG));)
        memset(flag, ' ', strlen(NON_UNIFORM_FLAG));
    int32_t status = REAL(clBuildProgram)(program, count, devices, accepted, notify, context);
    free(accepted);
    return status;
}

/* PoCL's work groups must divide the range. Where those asked for do not, it chooses its own. */
int32_t clEnqueueNDRangeKernel(handle queue, handle kernel, uint32_t rank, const size_t *offset,
                               const size_t *range, const size_t *group, uint32_t wait_count,
                               const handle *wait_list, handle *event)
{
    for (uint32_t axis = 0; group && axis < rank; axis++)
        if (group[axis] == 0 || range[axis] % group[axis] != 0)
            group = NULL;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, range, group, wait_count, wait_list, event);
}

/* PoCL renames built-in functions with macros, which a kernel's "#define convert_x convert_x" would undo. */
static void blank_self_definitions(char *source)
{
    for (char *line = source; (line = strstr(line, "#define convert_")); line++) {
        char *name = line + strlen("#define ");
        size_t length = strcspn(name, " \t\r\n");
        char *body = name + length + strspn(name + length, " \t");
        if (strcspn(body, " \t\r\n") == length && memcmp(name, body, length) == 0)
            memset(line, ' ', (size_t)(body + length - line));
    }
}

handle clCreateProgramWithSource(handle context, uint32_t count, const char **sources, const size_t *lengths,
                                 int32_t *status)
{
    /* The Compute Library always passes its program as one string. */
    if (count != 1)
        return REAL(clCreateProgramWithSource)(context, count, sources, lengths, status);

    char *source = lengths && lengths[0] ? strndup(sources[0], lengths[0]) : strdup(sources[0]);
    if (!source) {
        if (status)
            *status = CL_OUT_OF_HOST_MEMORY;
        return NULL;
    }
    blank_self_definitions(source);
    handle program = REAL(clCreateProgramWithSource)(context, 1, (const char **)&source, NULL, status);
    free(source);
    return program;
}
