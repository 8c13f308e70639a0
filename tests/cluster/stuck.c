// stuck MODE RANK [PATH or COMMAND]: after a barrier, that rank does something else than the others, which
// wait for it. Once the file "stop" exists, the healthy modes end, and rank 0 prints a sum that shows whether
// all went right. With the variable DIAL, a second thread keeps dialling port 9999 of that address.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <unistd.h>

static int rank, size, odd;
static long disturbances;

static int may_stop(void) { return access("stop", F_OK) == 0; }

__attribute__((noinline)) void receive_halo(void) {
  int value;
  MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  printf("%d\n", value);
}

__attribute__((noinline)) void compute(void) {
  while (!may_stop())
    for (volatile int step = 0; step < 10000000; ++step) {
    }
}

// A stop would make this call fail.
__attribute__((noinline)) void await_events(void) {
  struct epoll_event event;
  const int events = epoll_create1(0);
  while (!may_stop()) disturbances += epoll_wait(events, &event, 1, 1000) < 0 && errno == EINTR;
}

// The odd rank serves the others in turn, so every rank is nearly always in one and the same call.
__attribute__((noinline)) void serve(void) {
  int stop = 0;
  for (long round = 0; !stop; ++round) {
    if (rank == odd && round % 16 == 0) stop = may_stop();
    if (rank != odd) MPI_Ssend(&round, 1, MPI_LONG, odd, 0, MPI_COMM_WORLD);
    long heard = round;
    for (int left = size - 1; rank == odd && left > 0; --left)
      MPI_Recv(&heard, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    disturbances += heard != round;
    MPI_Bcast(&stop, 1, MPI_INT, odd, MPI_COMM_WORLD);
  }
}

static void* work(void* unused) {
  compute();
  return unused;
}

static void await_worker(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

static void sleep_until_stop(int logs) {
  while (!may_stop()) {
    if (logs) puts("a step is done");
    fflush(stdout);
    usleep(logs ? 100000 : 3000000);
  }
}

static void reduce_much(void) {
  enum { count = 1 << 24 };
  static int values[count];
  while (values[0] == 0) {
    values[0] = may_stop();
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
}

static void* dial(void* address) {
  const struct sockaddr_in server = {AF_INET, htons(9999), {inet_addr(address)}};
  while (connect(socket(AF_INET, SOCK_STREAM, 0), (const struct sockaddr*)&server, sizeof server) != 0)
    sleep(1);
  return NULL;
}

static void take_turn(const char* path) {
  const int file = open(path, O_RDONLY);
  flock(file, LOCK_EX);
  compute();
  close(file);
}

static void* send_late(void* unused) {
  while (!may_stop()) sleep(1);
  MPI_Send(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD);
  return unused;
}

// The odd rank waits for a message that its neighbour's second thread sends after a long sleep.
static void await_thread(void) {
  pthread_t thread;
  if (rank == (odd + 1) % size) pthread_create(&thread, NULL, send_late, NULL);
  if (rank == odd) receive_halo();
}

// Spins in code whose frame is found as that of a linker's stub is: by a rule that reads the instruction
// pointer.
#ifdef __x86_64__
void MPI_Stub(void);
__asm__(
    ".text\n.type MPI_Stub, @function\nMPI_Stub: .cfi_startproc\n"
    ".cfi_escape 0x0f, 5, 0x77, 8, 0x80, 0, 0x13\n"
    "1: jmp 1b\n.cfi_endproc\n.size MPI_Stub, . - MPI_Stub");
#else
__attribute__((noinline)) void MPI_Stub(void) {
  for (volatile int spins = 1; spins;) {
  }
}
#endif

__attribute__((noinline)) void end_step(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  fflush(stdout);
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, strcmp(argv[1], "thread") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &level);
  // Slurm's PMIx plugin lets ranks out of MPI_Init one by one, and an early message crashes Open MPI.
  if (getenv("SLURM_PMIX_MAPPING_SERV") != NULL) usleep(500000);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* mode = argv[1];
  odd = atoi(argv[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  pthread_t dialler;
  if (rank == odd && getenv("DIAL") != NULL) pthread_create(&dialler, NULL, dial, getenv("DIAL"));
  printf("rank %d is process %d\n", rank, getpid());
  fflush(stdout);
  if (rank == odd && strcmp(mode, "open") == 0) close(open(argv[3], O_WRONLY));
  if (rank == odd && strcmp(mode, "lock") == 0) flock(open(argv[3], O_RDONLY), LOCK_EX);
  if (rank == odd && strcmp(mode, "read") == 0) disturbances += read(open(argv[3], O_RDWR), &size, 1);
  if (strcmp(mode, "turns") == 0) take_turn(argv[3]);
  if (strcmp(mode, "thread") == 0) await_thread();
  if (rank == odd && strcmp(mode, "receive") == 0) receive_halo();
  if (rank == odd && strcmp(mode, "compute") == 0) compute();
  if (rank == odd && strcmp(mode, "events") == 0) await_events();
  if (rank == odd && strcmp(mode, "stub") == 0) MPI_Stub();
  if (rank == odd && strcmp(mode, "worker") == 0) await_worker();
  if (rank == odd && strcmp(mode, "sleep") == 0) sleep_until_stop(0);
  if (rank == odd && strcmp(mode, "log") == 0) sleep_until_stop(1);
  if (rank == odd && strcmp(mode, "child") == 0) disturbances += system(argv[3]);
  if (strcmp(mode, "serve") == 0) serve();
  if (strcmp(mode, "reduce") == 0) reduce_much();
  end_step();
  long sum = 0, share = rank + 1000 * disturbances;
  MPI_Reduce(&share, &sum, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("the sum is %ld\n", sum);
  fflush(stdout);
  usleep(200000);  // without it, MPICH 4.0 sometimes hangs in MPI_Finalize
  MPI_Finalize();
  return 0;
}
