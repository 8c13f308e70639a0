# shellcheck shell=sh
# relay.sh SIZE ARGUMENT: takes a program of that size from standard input, and runs it. The file loses its name
# before anything is written to it, so nothing is left on the node however the step ends.
echo started
umask 077
for base in "${TMPDIR:-/tmp}" /var/tmp /dev/shm "$XDG_RUNTIME_DIR" "$HOME"; do
  [ -d "$base" ] || continue
  file=$(mktemp "$base/.clustercheck.XXXXXX" 2>/dev/null) || continue
  exec 3<"$file"
  rm -f "$file"
  program=/proc/self/fd/3
  # Filling the file first proves that the folder has room and allows execution.
  if ! { dd if=/dev/zero of=$program bs="$1" count=1 2>/dev/null && chmod 700 $program && [ -x $program ]; }; then
    continue
  fi
  dd iflag=fullblock of=$program conv=notrunc bs="$1" count=1 2>/dev/null
  exec $program "$2"
done
echo "clustercheck: no folder has room for clustercheck and allows running it" >&2
exit 2
