# shellcheck shell=bash
# Bash completion for clustercheck. Options, checks and codes come from the program itself.
_clustercheck() {
  local program=$1 current=$2 previous=$3 words="" word
  for word in "${COMP_WORDS[@]:0:${COMP_CWORD:-0}}"; do
    [[ $word != -- ]] || return 0
  done
  case $previous in
    --mpi | --format | --fail-on | --transport | --mesh)
      words=$("$program" --help | sed -n "s/^ *$previous .*: //p" | tr -d ,) ;;
    --only | --skip) words=$("$program" --list-checks | cut -d' ' -f1) ;;
    --explain | --ignore) words=$("$program" --list-checks -v | sed -n 's/^  \([^ ]*\).*/\1/p') ;;
    *) [[ $current != -* ]] || words=$("$program" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u) ;;
  esac
  mapfile -t COMPREPLY < <(compgen -P "${current%"${current##*,}"}" -W "$words" -- "${current##*,}")
}
complete -o default -F _clustercheck clustercheck
