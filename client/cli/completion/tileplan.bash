# Completion for tileplan and tileplan-server. In ~/.bashrc: eval "$(tileplan completion bash)"
# shellcheck shell=bash
_tileplan() {
  local word words=()
  # bash makes three words of --device=mi300x.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || words+=("$word")
  done
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]}" "${2#=}" 2>/dev/null)
}
complete -o default -F _tileplan tileplan tileplan-server
