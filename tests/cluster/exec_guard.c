// Imitates fapolicyd on the mounts that it is given, with the same means.
//
//   exec_guard programs MOUNT...   refuses to run any file there
//   exec_guard loader MOUNT...     does not let a loader that was started by hand open a file there
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <unistd.h>

static int is_loader(int process) {
  char link[64];
  char program[4096] = "";
  snprintf(link, sizeof link, "/proc/%d/exe", process);
  return readlink(link, program, sizeof program - 1) > 0 && strstr(program, "/ld-linux") != NULL;
}

int main(int count, char** arguments) {
  const int guards_programs = strcmp(arguments[1], "programs") == 0;
  const int events = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
  for (int at = 2; at < count; ++at)
    if (fanotify_mark(events, FAN_MARK_ADD | FAN_MARK_MOUNT,
                      guards_programs ? FAN_OPEN_EXEC_PERM : FAN_OPEN_PERM, AT_FDCWD, arguments[at]) != 0)
      return 1;
  if (daemon(0, 0) != 0) return 1;
  struct fanotify_event_metadata event;
  while (read(events, &event, sizeof event) == sizeof event) {
    const struct fanotify_response response = {
        event.fd, guards_programs || is_loader(event.pid) ? FAN_DENY : FAN_ALLOW};
    if (write(events, &response, sizeof response) < 0) return 1;
    close(event.fd);
  }
  return 0;
}
