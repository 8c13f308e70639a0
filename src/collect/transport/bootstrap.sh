# shellcheck shell=sh disable=SC2154,SC3067
# Starts the probe on a host. bootstrap.cpp sets the variables below and joins the lines, because the script
# passes through the user's login shell. So a comment has a line of its own, and no command goes on in the next
# line unless its own ends in an operator.
#
#   marker            starts every line of ours
#   size, sum, name   of the probe
#   packed            its size under gzip
#   piece             the most bytes that come at once
#   installed         the path of a probe that is already there, or nothing
#   keep              1 to leave the probe in the cache
#   patience          the seconds that a piece may take
#   all               1 if all hosts share one input, as in a job step
#   node, task        in a job step, the scheduler's name for this host, and this task's number

say() {
  echo
  echo "$marker:$*"
}

# A task that stops reading its input would block the whole job step.
fail() {
  say "FAIL $node: $*"
  [ "$all" = 0 ] || timeout 600 cat >/dev/null
  exit 97
}

# The cached probe is trusted because its folder is the user's own and private.
open_folder() {
  if [ "$keep" = 0 ]; then
    folder=$(mktemp -d "$1/.clustercheck.XXXXXX" 2>/dev/null)
    return
  fi
  folder=$1/.clustercheck-${USER:-$(id -u)}
  [ -d "$folder" ] || mkdir "$folder" 2>/dev/null
  [ -O "$folder" ] || return
  case $(stat -c %A "$folder") in drwx--[-S]---) return 0 ;; esac
  return 1
}

is_whole() {
  [ "$(cksum <"$1")" = "$sum" ]
}

discard() {
  rm -f "$new"
  rmdir "$folder" 2>/dev/null
}

# Filling the file first proves that the folder has room and allows execution, so one upload is always enough.
find_a_place() {
  for base in "${TMPDIR:-/tmp}" /var/tmp /dev/shm "$XDG_RUNTIME_DIR" "$HOME"; do
    [ -d "$base" ] || continue
    open_folder "$base" || continue
    probe=$folder/$name
    [ -x "$probe" ] && is_whole "$probe" && return
    new=$(mktemp "$folder/new.XXXXXX" 2>/dev/null) || continue
    dd if=/dev/zero of="$new" bs="$size" count=1 2>/dev/null && chmod 700 "$new" && [ -x "$new" ] && return
    discard
    new=
  done
  fail no folder has room for the probe and allows running it
}

# busybox's head -c reads more than it is asked for.
take() {
  timeout "$1" dd iflag=fullblock bs="$2" count=1 2>/dev/null
}

# Every read has a time limit, or this shell would stay for hours where large packets are lost.
read_pieces() {
  left=$1
  while [ "$left" -gt 0 ]; do
    [ "$left" = "$1" ] || say MORE >&5
    take "$patience" $((left < piece ? left : piece)) || break
    left=$((left - piece))
  done
}

# gzip verifies what it unpacks. Hosts that share an input get the same form, and are told which.
receive() {
  form=gzip
  command -v gzip >/dev/null || form=bare
  say "NEED-$form" "$node"
  [ "$all" = 0 ] || form=$(take "$patience" 5)
  if [ "$form" = gzip ]; then
    read_pieces "$packed" | GZIP='' gzip -d 2>/dev/null 1<>"$new"
  else
    [ "$form" = bare ] && read_pieces "$size" 1<>"$new" && is_whole "$new"
  fi 5>&1 && mv -f "$new" "$probe" && return
  discard
  fail the probe arrived damaged
}

pass_over_upload() {
  read -r form || exit
  [ "$form" != gzip ] || take 600 "$packed" >/dev/null
  [ "$form" != bare ] || take 600 "$size" >/dev/null
}

umask 077
trap "" PIPE
# A job step has the user's PATH, which may lead to a mount that hangs here. Only the probe gets it as it is.
users_path=$PATH
[ "$all" = 0 ] || PATH=/usr/bin:/bin:$PATH
probe=$installed
new=
[ -n "$probe" ] || find_a_place
if [ -n "$new" ]; then
  receive
else
  [ -x "$probe" ] || fail "$probe is missing or not executable"
  say HAVE "$node"
  [ "$all" = 0 ] || pass_over_upload
fi
if [ "$keep" = 0 ]; then
  exec 3<"$probe"
  rm -r "$folder"
  probe=/proc/self/fd/3
fi
[ "$all" = 1 ] || exec "$probe" --serve "$marker" 0
PATH=$users_path "$probe" --serve "$marker" "$task" && exit
status=$?
# Without arguments the probe ends at once, so any complaint is about why it cannot start.
why=$("$probe" 2>&1 >/dev/null </dev/null)
fail "the probe ended with status $status${why:+: $why}"
