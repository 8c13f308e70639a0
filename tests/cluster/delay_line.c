// delay-line TAP TAP MILLISECONDS: passes frames between two tap devices, late and in order.
// VDE's wirefilter does not serve, because under load it loses frames for seconds on end.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { capacity = 4096, second = 1000000000 };

static struct Frame {
  int64_t due;
  ssize_t size;
  char bytes[2048];
} frames[capacity];

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * second + time.tv_nsec;
}

static int open_tap(const char* name) {
  struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};
  strncpy(request.ifr_name, name, IFNAMSIZ - 1);
  const int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  if (tap < 0 || ioctl(tap, TUNSETIFF, &request) != 0) err(1, "%s", name);
  return tap;
}

static void relay(int from, int to, int64_t delay) {
  size_t received = 0;
  size_t sent = 0;
  for (;;) {
    for (; received - sent < capacity; ++received) {
      struct Frame* frame = &frames[received % capacity];
      frame->size = read(from, frame->bytes, sizeof frame->bytes);
      if (frame->size <= 0) break;
      frame->due = now() + delay;
    }
    for (; sent < received && frames[sent % capacity].due <= now(); ++sent)
      if (write(to, frames[sent % capacity].bytes, frames[sent % capacity].size) < 0) warn("a frame is lost");
    const int64_t wait = sent < received ? frames[sent % capacity].due - now() : second;
    const struct timespec limit = {wait / second, wait % second};
    struct pollfd input = {from, POLLIN, 0};
    if (wait > 0) ppoll(&input, 1, &limit, NULL);
  }
}

int main(int argc, char** argv) {
  if (argc != 4) errx(2, "usage: delay-line TAP TAP MILLISECONDS");
  const int one = open_tap(argv[1]);
  const int other = open_tap(argv[2]);
  const int64_t delay = atoll(argv[3]) * (second / 1000);
  if (fork() == 0) relay(one, other, delay);
  relay(other, one, delay);
}
