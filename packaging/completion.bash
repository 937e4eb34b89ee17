# Bash completion for weeklyd. Commands and options come from its own --help.
# shellcheck shell=bash

_weeklyd() {
  local typed=${COMP_WORDS[COMP_CWORD]} words=() file=/etc/weeklyd/weeklyd.yaml choices i
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      -c | --config) file=${COMP_WORDS[++i]} ;;
      --rate | --since | --code | --*-than | --pipeline | --column | --set | --null | --rows | -n | --table | --sample) ((++i)) ;;
      -*) ;;
      *) words+=("${COMP_WORDS[i]}") ;;
    esac
  done
  case ${COMP_WORDS[COMP_CWORD - 1]},$typed,${words[*]} in
    -c,* | --config,*)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -f -- "$typed")
      return
      ;;
    --rate,* | --since,* | --code,* | --*-than,* | --column,* | --set,* | --null,* | --rows,* | -n,* | --table,*) ;;
    *,-*) choices=$("$1" "${words[@]}" --help 2>/dev/null | sed -n '/^Options/,/^$/p' | grep -oE -- '--[a-z-]+') ;;
    *,) choices=$("$1" --help | sed -n '/^Commands/,/^$/s/^  \([a-z-]*\).*/\1/p') ;;
    *,dead) choices='list retry drop' ;;
    --pipeline,* | *,pause | *,resume | *,replay | *,clear-gap | *,reconcile | *,trace | *,peek | *,skip)
      choices=$(awk '/^[^ #]/ { inside = /^pipelines:/; next }
        inside && match($0, /^ +[A-Za-z0-9_.-]+:/) {
          indent = match($0, /[^ ]/); if (!first) first = indent
          if (indent == first) { sub(/:.*/, ""); print $1 } }' "$file" 2>/dev/null)
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$typed" | sort -u)
}

complete -F _weeklyd weeklyd
