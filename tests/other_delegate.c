/* An external delegate that is not Arm NN: the XNNPACK of the interpreter that OTHER_INTERPRETER names.
   It takes any options, and so any backend. With the option steep, it doubles the slope of each LEAKY_RELU. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/core/c/common.h"

static TfLiteStatus (*prepare)(TfLiteContext *, TfLiteDelegate *);

static void scale_slopes(TfLiteContext *context, const TfLiteIntArray *plan, float by) {
    for (int n = 0; n < plan->size; n++) {
        TfLiteNode *node;
        TfLiteRegistration *registration;
        context->GetNodeAndRegistration(context, plan->data[n], &node, &registration);
        if (registration->builtin_code == kTfLiteBuiltinLeakyRelu)
            ((TfLiteLeakyReluParams *)node->builtin_data)->alpha *= by;
    }
}

static TfLiteStatus prepare_steep(TfLiteContext *context, TfLiteDelegate *delegate) {
    TfLiteIntArray *plan;
    context->GetExecutionPlan(context, &plan);
    scale_slopes(context, plan, 2);
    return prepare(context, delegate);
}

TfLiteDelegate *tflite_plugin_create_delegate(char **names, char **values, size_t count) {
    void *interpreter = dlopen(getenv("OTHER_INTERPRETER"), RTLD_NOW);
    TfLiteDelegate *(*create)(void *) = dlsym(interpreter, "TfLiteXNNPackDelegateCreate");
    TfLiteDelegate *delegate = create(NULL);
    for (size_t n = 0; n < count; n++) {
        if (strcmp(names[n], "steep") == 0) {
            prepare = delegate->Prepare;
            delegate->Prepare = prepare_steep;
        }
    }
    return delegate;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate *delegate) {}
