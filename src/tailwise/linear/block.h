/* The types that block.c shares with its vector loops and with kernel.py. */
#include "../native/native.h"

#define LANES 32
#define LOGIT_LIMIT 60.0f

/* One bit for each lane. */
typedef uint32_t lane_set;

#define LANE(lane) ((lane_set)1 << (lane))
#define EACH_LANE(lane, lanes) \
    for (int lane = 0; lane < LANES; lane++) \
        if ((lanes) & LANE(lane))

typedef struct {
    Matrix X;
    const float *lengths; /* Each row's squared length. */
    /* For the logistic loss, the dual point where all lanes start, and its weights, bias last. */
    const float *start_duals, *start_weights;
    int32_t logistic, max_passes;
    float cost, tolerance;
    float pull; /* The share of each step that the bias takes at once; see `recentre`. */
} Problem;

/* Working memory, which the caller provides. */
typedef struct {
    float *weights;      /* features x LANES */
    float *duals;        /* rows x LANES; for the squared hinge, 0 is meant where not watched */
    lane_set *positives; /* For each row, the lanes in which it is positive, */
    lane_set *watched;   /* and those in which it has a dual above 0 or lies near the margin. */
    int32_t *order, *listed; /* Two lists of rows. */
} Room;

/* A block of labels on its way to the solution. */
typedef struct {
    Room room;
    float positive_cost[LANES], bias[LANES];
    float signed_sum[LANES]; /* The sum of target x dual, which is the bias at the solution. */
    float mass[LANES];       /* The sum of the duals, which is then twice the hinge objective. */
    /* What the current pass has seen: the change of `signed_sum`, the extreme projected
     * gradients, and the number of rows left under watch. */
    float drift[LANES], highest[LANES], lowest[LANES];
    int32_t watching[LANES];
} Block;

/* A pass over the first `count` rows of `room.order`, for the lanes `live`. Unless it is `full`,
 * a lane skips the rows that it does not watch. */
typedef void Sweep(const Problem *, Block *, lane_set live, int64_t count, int full);

/* The loops compiled for one instruction set. */
typedef struct {
    Sweep *sweep_hinge, *sweep_logistic;
    void (*mark)(const float *, int64_t, const float *, const float *, float, float *, lane_set *);
    void (*score)(const Matrix *, const float *, const float *, int, float *, int64_t);
} Path;
