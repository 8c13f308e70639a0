#include "transport/transport.hpp"

namespace cc {
namespace {

// sshd copies its whole backlog for every packet that it adds, so it gets the probe a piece at a time.
// A job step has one input for all its tasks, which cannot wait for each.
std::size_t piece_size(const Delivery& delivery, bool broadcast) {
  return broadcast ? delivery.program.size() : 512U << 10U;
}

// It passes through the user's login shell, so it has no newline. The cached probe is trusted because
// its folder is the user's own and private; the checksum only guards against damage. Filling a scratch
// file first proves that the folder has room and allows execution, so one upload is always enough.
constexpr std::string_view find_a_place =
    "umask 077; trap \"\" PIPE; have=; t=; "
    "for base in \"${TMPDIR:-/tmp}\" /var/tmp /dev/shm \"$XDG_RUNTIME_DIR\" \"$HOME\"; do "
    "[ -d \"$base\" ] || continue; "
    "if [ $keep = 1 ]; then d=$base/.clustercheck-${USER:-$(id -u)}; "
    "[ -d \"$d\" ] || mkdir \"$d\" 2>/dev/null; "
    "[ -O \"$d\" ] || continue; case $(stat -c %A \"$d\") in drwx--[-S]---) ;; *) continue;; esac; "
    "else d=$(mktemp -d \"$base/.clustercheck.XXXXXX\" 2>/dev/null) || continue; fi; "
    "f=$d/$name; "
    "if [ -x \"$f\" ] && [ \"$(cksum <\"$f\")\" = \"$sum\" ]; then have=1; break; fi; "
    "t=$d/new.$$; "
    "head -c $size /dev/zero 2>/dev/null >\"$t\" && chmod 700 \"$t\" && [ -x \"$t\" ] && break; "
    "rm -f \"$t\"; rmdir \"$d\" 2>/dev/null; t=; done; ";

constexpr std::string_view receive =
    "if [ -n \"$t\" ]; then say NEED $SLURMD_NODENAME; read answer; "
    "left=$size; while [ \"$answer\" = send ] && [ $left -gt 0 ]; do [ $left = $size ] || say MORE; "
    "head -c $((left < piece ? left : piece)) >&4 || break; left=$((left - piece)); done 4<>\"$t\"; "
    "[ \"$(cksum <\"$t\")\" = \"$sum\" ] && mv -f \"$t\" \"$f\" || "
    "{ rm -f \"$t\"; rmdir \"$d\" 2>/dev/null; fail the probe arrived damaged; }; "
    "elif [ -z \"$have\" ]; then fail \"$lack\"; "
    "else say HAVE $SLURMD_NODENAME; "
    "if [ $all = 1 ]; then read answer || exit; [ \"$answer\" = send ] && head -c $size >/dev/null; fi; fi; "
    "if [ $keep = 0 ]; then exec 3<\"$f\"; rm -r \"$d\"; f=/proc/self/fd/3; fi; "
    "[ $all = 1 ] || exec \"$f\" --serve $marker 0; "
    "\"$f\" --serve $marker $SLURM_PROCID || fail the probe ended with status $?";

// A task that stops reading its input would block the whole job step.
constexpr std::string_view functions =
    "say() { echo; echo \"$marker:$*\"; }; "
    "fail() { say \"FAIL $SLURMD_NODENAME: $*\"; [ $all = 0 ] || timeout 600 cat >/dev/null; exit 97; }; ";

}  // namespace

std::string bootstrap_script(const Delivery& delivery, bool broadcast) {
  const bool installed = !delivery.installed_path.empty();
  std::string script = text("marker={}; size={}; piece={}; sum=\"{}\"; keep={}; all={}; {}", delivery.marker,
                            delivery.program.size(), piece_size(delivery, broadcast), delivery.checksum,
                            delivery.cache || installed ? 1 : 0, broadcast ? 1 : 0, functions);
  if (installed)
    script += text("f={}; t=; have=; [ -x \"$f\" ] && have=1; lack=\"$f is missing or not executable\"; ",
                   shell_quote(delivery.installed_path));
  else
    script += text("name=probe-{}; lack=\"no folder has room for the probe and allows running it\"; {}",
                   join(split(delivery.checksum), "-"), find_a_place);
  return script + std::string(receive);
}

Upload upload_of(const Delivery& delivery, bool broadcast) {
  const std::size_t size = piece_size(delivery, broadcast);
  Upload pieces;
  for (std::size_t at = 0; at < delivery.program.size(); at += size)
    pieces.push_back(std::make_shared<const std::string>((at == 0 ? "send\n" : "") +
                                                         std::string(delivery.program.substr(at, size))));
  return pieces;
}

}  // namespace cc
