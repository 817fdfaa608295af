/* Nodes for aflakpy in C. See ridge.c for an example.
 *
 *     cc -shared -fPIC -O2 ridge.c -o ridge.so -lm
 *     aflakpy --plugin ridge.so
 */
#ifndef AFLAKPY_H
#define AFLAKPY_H

#include <stdint.h>

/* The result lacks the first axis, as a map lacks a cube's channels. */
#define AFLAKPY_COLLAPSES 1
/* Each spectrum stands alone, so `run` may be given any patch of whole spectra. That brings
 * threads, progress, cancelling and bounded memory. */
#define AFLAKPY_BY_SPECTRA 2

typedef struct {
    const char *name; /* a list of ports ends with an empty one: {0} */
    const char *help;
    double initial; /* a number's default */
} aflakpy_port;

/* Arrays are in C order, so a cube is [channel][y][x]. NaN marks an invalid pixel. */
typedef struct {
    int32_t ndim;
    const int64_t *shape;        /* of every array; a map or a spectrum is stretched to the first */
    const double *const *arrays; /* in the order declared */
    const double *numbers;
    double *result; /* filled with NaN */
} aflakpy_call;

typedef struct {
    const char *id; /* permanent, as in "pack.name"; a list of nodes ends with an empty one */
    const char *title, *help, *author;
    const char *unit; /* of the result; NULL for that of the first array */
    int32_t version;  /* raise it whenever the results change */
    int32_t flags;
    const aflakpy_port *arrays; /* at least one. The result has the first one's coordinates */
    const aflakpy_port *numbers;
    /* Returns NULL, or a message in static memory. Several threads may call it at once. */
    const char *(*run)(const aflakpy_call *call);
} aflakpy_node;

#ifdef _WIN32
#define AFLAKPY_EXPORT __declspec(dllexport)
#else
#define AFLAKPY_EXPORT __attribute__((visibility("default")))
#endif

/* Write this once, with the library's list of nodes. */
#define AFLAKPY_NODES(list)                  \
    AFLAKPY_EXPORT int32_t aflakpy_abi = 1; \
    AFLAKPY_EXPORT const aflakpy_node *aflakpy_nodes = (list)

#endif
