// mistakes MODE [PATH]: a program that hangs, dies or crawls in the way that MODE names. Where one rank is at
// fault, that is rank 1, and the others wait in a barrier.
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank, size;
static const char *mode, *path;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int is(const char* name) { return strcmp(mode, name) == 0; }

static void swap_with_wrong_tag(void) {
  int in = 0, out = 0;
  MPI_Request requests[2];
  MPI_Irecv(&in, 1, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&out, 1, MPI_INT, (rank + size - 1) % size, 2, MPI_COMM_WORLD, &requests[1]);
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
}

static void send_much(void) {
  static char field[8 << 20];
  MPI_Request request;
  MPI_Isend(field, sizeof field, MPI_CHAR, (rank + 1) % size, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_nothing(void) {
  int value;
  MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void* beat(void* unused) {
  const int events = eventfd(0, 0);
  for (;;) {
    eventfd_write(events, 1);
    fputs("alive\n", stderr);
    usleep(100000);
  }
  return unused;
}

static void* nap(void* unused) {
  for (;;) sleep(1);
  return unused;
}

static void* spin(void* unused) {
  for (volatile long turns = 0;; ++turns) {
  }
  return unused;
}

static void* take_mutex(void* unused) {
  pthread_mutex_lock(&mutex);
  return unused;
}

static pthread_t start(void* (*work)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  return thread;
}

static void await_talkative_child(void) {
  int ends[2];
  if (pipe(ends) == 0 && fork() == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execlp("yes", "yes", NULL);
  }
  wait(NULL);
}

static void go_wrong(void) {
  char byte;
  if (is("receive") || is("heartbeat") || is("napper")) receive_nothing();
  if (is("read")) printf("%zd\n", read(open(path, O_RDONLY), &byte, 1));
  if (is("lock")) flock(open(path, O_RDONLY), LOCK_EX);
  if (is("mutex") && pthread_mutex_lock(&mutex) == 0) pthread_join(start(take_mutex), NULL);
  if (is("child")) await_talkative_child();
  if (is("pause")) pause();
  if (is("spin")) spin(NULL);
  if (is("kill")) raise(SIGKILL);
  if (is("illegal")) raise(SIGILL);
  if (is("exit")) _exit(3);
  if (is("vanish")) _exit(0);
}

int main(int argc, char** argv) {
  mode = argv[1];
  path = argv[2];
  int level;
  MPI_Init_thread(&argc, &argv, getenv("MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &level);
  // Slurm's PMIx plugin lets ranks out of MPI_Init one by one, and an early message crashes Open MPI.
  if (getenv("SLURM_PMIX_MAPPING_SERV") != NULL) usleep(500000);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (is("lock") && rank == 0) flock(open(path, O_RDONLY | O_CREAT, 0600), LOCK_EX);
  const size_t ballast = getenv("BALLAST_MIB") ? (size_t)atoi(getenv("BALLAST_MIB")) << 20 : 0;
  memset(malloc(ballast), 1, ballast);
  MPI_Barrier(MPI_COMM_WORLD);
  fprintf(stderr, "rank %d is process %d\n", rank, getpid());
  if (is("heartbeat")) start(beat);
  if (is("napper")) start(nap);
  for (int count = 0; is("threads") && count < 4; ++count) start(spin);
  if (is("threads")) spin(NULL);
  if (is("waitall")) swap_with_wrong_tag();
  if (is("wait")) send_much();
  if (is("input") && rank == 0) printf("%d\n", getchar());
  while (is("print")) {
    for (int line = 0; line < 100; ++line) printf("rank %d has done one more step of its long work\n", rank);
    usleep(1000);
  }
  if (rank == 1) go_wrong();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
