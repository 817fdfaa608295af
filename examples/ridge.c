/* One node: the longest run of channels above a level, in each spectrum. */
#include <math.h>
#include <stddef.h>

#include "aflakpy.h"

static const char *longest_run(const aflakpy_call *call) {
    const double *cube = call->arrays[0], level = call->numbers[0];
    int64_t spectra = 1;
    if (isnan(level)) return "The level must be a number.";
    for (int axis = 1; axis < call->ndim; axis++) spectra *= call->shape[axis];
    for (int64_t spectrum = 0; spectrum < spectra; spectrum++) {
        double run = 0;
        for (int64_t channel = 0; channel < call->shape[0]; channel++) {
            double value = cube[channel * spectra + spectrum];
            if (isnan(value)) continue;
            run = value > level ? run + 1 : 0;
            call->result[spectrum] = fmax(call->result[spectrum], run);
        }
    }
    return NULL;
}

static const aflakpy_port arrays[] = {{"cube", "The data.", 0}, {0}};
static const aflakpy_port numbers[] = {{"level", "What a channel must exceed.", 0}, {0}};
static const aflakpy_node nodes[] = {
    {.id = "ridge.longest_run",
     .title = "Longest run",
     .help = "Count the channels in each spectrum's longest run above a level.",
     .unit = "",
     .version = 1,
     .flags = AFLAKPY_COLLAPSES | AFLAKPY_BY_SPECTRA,
     .arrays = arrays,
     .numbers = numbers,
     .run = longest_run},
    {0},
};

AFLAKPY_NODES(nodes);
