// The container runtimes' options. One that is in no list keeps a runtime from being run unasked.
#pragma once

#include <array>

namespace cc::runtime_options {

// The lists are separated by blanks, and a short name is written as in -B=--bind.
struct Table {
  std::array<const char*, 3> harmless;  // by the number of values
  std::array<const char*, 3> harmful;   // these write, run commands, or join another job's container
  const char* short_names = "";
};

constexpr Table apptainer{
    {"--debug --quiet --silent --verbose --nocolor --cleanenv --compat --contain --containall "
     "--disable-cache "
     "--fakeroot --ipc --net --no-eval --no-home --no-https --no-init --no-pid --no-privs --no-umask --nv "
     "--nvccli --pid --rocm --sharens --userns --uts --writable-tmpfs",
     "--app --bind --cwd --dns --drop-caps --env --env-file --home --hostname --mount --network --no-mount "
     "--overlay --pwd --scratch",
     ""},
    {"--writable --unsquash", "--fusemount --workdir", ""},
    "-d=--debug -q=--quiet -s=--silent -v=--verbose -B=--bind -e=--cleanenv -c=--contain -C=--containall "
    "-f=--fakeroot -H=--home -i=--ipc -n=--net -o=--overlay -p=--pid -S=--scratch -u=--userns -w=--writable "
    "-W=--workdir"};

// --set-env and --write-fake take a value only after an equals sign.
constexpr Table charliecloud{
    {"--env-no-expand --home --join --no-home --no-passwd --private-tmp --quiet --set-env --verbose "
     "--write-fake",
     "--bind --cd --gid --join-ct --storage --uid --unset-env", ""},
    {"--write", "--join-pid --join-tag --mount", ""},
    "-b=--bind -c=--cd -g=--gid -j=--join -m=--mount -q=--quiet -s=--storage -t=--private-tmp -u=--uid "
    "-v=--verbose -w=--write -W=--write-fake"};

constexpr Table bubblewrap{
    {"--as-pid-1 --clearenv --die-with-parent --disable-userns --new-session --share-net --unshare-all "
     "--unshare-cgroup --unshare-cgroup-try --unshare-ipc --unshare-net --unshare-pid --unshare-user "
     "--unshare-user-try --unshare-uts",
     "--argv0 --cap-drop --chdir --dev --dir --gid --hostname --mqueue --perms --proc --remount-ro --size "
     "--tmpfs "
     "--uid --unsetenv",
     "--bind --bind-try --dev-bind --dev-bind-try --ro-bind --ro-bind-try --setenv --symlink"},
    {"", "--lock-file", "--chmod --file"}};

// Variables such as APPTAINER_CACHEDIR that stand for no option of exec, and do no harm. Modules set some.
constexpr const char* harmless_apptainer_variables =
    "authfile bin cachedir configdir container dir docker-password docker-username image img messagelevel "
    "name "
    "path pulldir pullfolder root shell sif target-pwd tmpdir version";

}  // namespace cc::runtime_options
