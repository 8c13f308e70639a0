# shellcheck shell=sh
# relay.sh SIZE ARGUMENT: takes a program of that size from standard input, and runs it. The file loses its name
# before anything is written to it, so nothing is left on the node however the step ends.
size=$1
program=/proc/self/fd/3

# Filling the file first proves that the folder has room and allows execution.
find_a_place() {
  for base in "${TMPDIR:-/tmp}" /var/tmp /dev/shm "$XDG_RUNTIME_DIR" "$HOME"; do
    [ -d "$base" ] || continue
    file=$(mktemp "$base/.clustercheck.XXXXXX" 2>/dev/null) || continue
    exec 3<"$file"
    rm -f "$file"
    dd if=/dev/zero of=$program bs="$size" count=1 2>/dev/null && chmod 700 $program && [ -x $program ] && return
  done
  echo "clustercheck: no folder has room for clustercheck and allows running it" >&2
  exit 2
}

echo started
find_a_place
dd iflag=fullblock of=$program conv=notrunc bs="$size" count=1 2>/dev/null
exec $program "$2"
