/* A team is a pool of threads that runs numbered jobs, with work stealing. */
#include "team.h"

#include "callbacks.h"

typedef struct {
    pthread_t thread;
    Worker *worker;
    void (*body)(Worker *, void *);
    void *argument;
    bool is_done;
    size_t next, end; /* These delimit its share of the jobs. */
} Thread;

static void *run_thread(void *argument) {
    Thread *t = argument;
    size_t usable = t->worker->kernel->settings.stack_bytes / 8 * 7;
    t->worker->stack_floor = (uintptr_t)__builtin_frame_address(0) - usable;
    t->is_done = attempt(t->worker, t->body, t->argument);
    t->worker->stack_floor = 0;
    return NULL;
}

static bool start_thread(Thread *t) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool is_started =
        !pthread_attr_setstacksize(&attributes, t->worker->kernel->settings.stack_bytes) &&
        !pthread_create(&t->thread, &attributes, run_thread, t);
    pthread_attr_destroy(&attributes);
    return is_started;
}

bool on_a_deep_stack(Worker *w, void (*body)(Worker *, void *), void *argument) {
    Thread t = {.worker = w, .body = body, .argument = argument};
    if (start_thread(&t))
        pthread_join(t.thread, NULL);
    else
        w->kernel->halt = OUT_OF_MEMORY;
    return t.is_done && !is_halted(w->kernel);
}

struct Team {
    Worker *leader;
    pthread_mutex_t lock;
    pthread_cond_t has_jobs, is_idle;
    Job *job;
    void *argument;
    size_t taken, finished, count;
    bool is_over;
    uint32_t size;
    Thread members[]; /* The leader is the first. */
};

typedef struct {
    Job *job;
    size_t index;
    void *argument;
} Task;

static void run_task(Worker *w, void *argument) {
    Task *task = argument;
    task->job(w, task->index, task->argument);
}

/* A job catches the spec's errors, so it fails only after a halt. */
static void attempt_task(Worker *w, Task *task) {
    if (!attempt(w, run_task, task) && !is_halted(w->kernel))
        w->kernel->halt = STOPPED;
}

/* Neighbouring jobs have much in common, which a worker's memos exploit. So each worker has a range
 * of its own, and after that steals from the far end of the longest. */
static size_t next_job(Worker *w, Team *team) {
    Thread *longest = team->members;
    team->taken++;
    for (Thread *t = team->members; t < team->members + team->size; t++) {
        if (t->worker == w && t->next < t->end)
            return t->next++;
        if (t->end - t->next > longest->end - longest->next)
            longest = t;
    }
    return --longest->end;
}

/* The caller holds the lock. */
static void take_jobs(Worker *w, Team *team) {
    while (team->taken < team->count) {
        Task task = {team->job, next_job(w, team), team->argument};
        pthread_mutex_unlock(&team->lock);
        attempt_task(w, &task);
        pthread_mutex_lock(&team->lock);
        if (++team->finished == team->count)
            pthread_cond_signal(&team->is_idle);
    }
}

static void help(Worker *w, void *argument) {
    Team *team = argument;
    pthread_mutex_lock(&team->lock);
    for (take_jobs(w, team); !team->is_over; take_jobs(w, team))
        pthread_cond_wait(&team->has_jobs, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

/* Starts as many helpers as the system allows. No result depends on their number. */
Team *start_team(Worker *leader) {
    Kernel *k = leader->kernel;
    Team *team = allocate(leader, sizeof(Team) + k->settings.threads * sizeof(Thread));
    team->leader = team->members[team->size++].worker = leader;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->has_jobs, NULL);
    pthread_cond_init(&team->is_idle, NULL);
    for (uint32_t i = 1; i < k->settings.threads; i++) {
        Thread *helper = &team->members[team->size];
        *helper = (Thread){.worker = k->workers[i], .body = help, .argument = team};
        team->size += start_thread(helper);
    }
    return team;
}

void share_out(Team *team, Job *job, size_t count, void *argument, bool is_worth_waking) {
    /* On a deep and narrow graph, the lock would cost as much as a job. And threads that take turns
     * at Python's own lock are slower than one alone. */
    if (!is_worth_waking || is_mostly_in_python(team->leader->kernel)) {
        for (size_t index = 0; index < count; index++)
            attempt_task(team->leader, &(Task){job, index, argument});
        return;
    }
    pthread_mutex_lock(&team->lock);
    team->job = job;
    team->argument = argument;
    team->taken = team->finished = 0;
    team->count = count;
    for (uint32_t i = 0; i < team->size; i++) {
        team->members[i].next = count * i / team->size;
        team->members[i].end = count * (i + 1) / team->size;
    }
    pthread_cond_broadcast(&team->has_jobs);
    take_jobs(team->leader, team);
    while (team->finished < team->count)
        pthread_cond_wait(&team->is_idle, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

void end_team(Team *team) {
    pthread_mutex_lock(&team->lock);
    team->is_over = true;
    pthread_cond_broadcast(&team->has_jobs);
    pthread_mutex_unlock(&team->lock);
    for (uint32_t i = 1; i < team->size; i++)
        pthread_join(team->members[i].thread, NULL);
    pthread_cond_destroy(&team->has_jobs);
    pthread_cond_destroy(&team->is_idle);
    pthread_mutex_destroy(&team->lock);
    release(team->leader->kernel, team);
}
