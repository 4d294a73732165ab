/* Preloaded in front of the real Arm NN, to cause the faults that no model provokes on demand.
   The first float of a case's input selects the fault; any other case reaches Arm NN untouched.
   With FILL_OUTPUT set, every byte of a network's first output gets that value instead;
   with TWIN_FAULT, a network with one input and more outputs "dies", or has its last output "filled". */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* armnn::IRuntime::EnqueueWorkload */
#define ENQUEUE \
    "_ZN5armnn8IRuntime15EnqueueWorkloadEiRKSt6vectorISt4pairIiNS_11ConstTensorEESaIS4_EERKS1_I" \
    "S2_IiNS_6TensorEESaISA_EES1_IjSaIjEESG_"

enum { HANG = 101, SEGFAULT, NO_WRITE, DAMAGE_NEXT, DAMAGE_EXIT, WRONG_ONCE, QUIT, OFF_BY_ONE };

/* The start of an element of armnn::InputTensors and OutputTensors. */
struct binding {
    int id;
    float *data;
    char info[];
};

static int damaged;

int enqueue(void *, int, struct binding **, struct binding **, void *, void *) __asm__(ENQUEUE);

int enqueue(void *runtime, int network, struct binding **inputs, struct binding **outputs, void *a, void *b) {
    void *armnn = dlopen("libarmnn.so.33", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(&enqueue) real = dlsym(armnn, ENQUEUE);
    const char *fill = getenv("FILL_OUTPUT"), *twin_fault = getenv("TWIN_FAULT");
    /* Each argument is a std::vector, which starts with its two ends. */
    long input_bytes = (char *)inputs[1] - (char *)inputs[0];
    int is_twin = (char *)outputs[1] - (char *)outputs[0] > input_bytes;
    struct binding *filled = twin_fault ? (struct binding *)((char *)outputs[1] - input_bytes) : *outputs;
    if (twin_fault && is_twin && !strcmp(twin_fault, "dies")) abort();
    if (twin_fault && is_twin) fill = "0";
    int fault = fill || twin_fault ? 0 : (*inputs)->data[0];
    if (damaged) abort();
    if (fault == HANG) pause();
    if (fault == SEGFAULT) raise(SIGSEGV);
    if (fault == NO_WRITE) return 0;
    if (fault == DAMAGE_NEXT) damaged = 1;
    if (fault == DAMAGE_EXIT || getenv("ALWAYS_DIE_AT_EXIT")) atexit(abort);
    if (fault == QUIT) _exit(0);
    int status = real(runtime, network, inputs, outputs, a, b);
    if (fault == OFF_BY_ONE || (fault == WRONG_ONCE && open("wrong-once", O_CREAT | O_EXCL, 0600) >= 0))
        (*outputs)->data[5] += 1;
    if (fill) {
        unsigned (*size)(void *) = dlsym(armnn, "_ZNK5armnn10TensorInfo11GetNumBytesEv");
        memset(filled->data, atoi(fill), size(filled->info));
    }
    return status;
}
