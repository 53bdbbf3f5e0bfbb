# Completion for tileplan and tileplan-server. In ~/.zshrc, after compinit: eval "$(tileplan completion zsh)"
_tileplan() {
  local -a before=("${(@)words[2,CURRENT-1]}") candidates
  if compset -P 1 '--*='; then
    before+=("${IPREFIX%=}")
  fi
  candidates=(${(f)"$("${(Q)words[1]/#\~/$HOME}" --complete "${before[@]}" "$PREFIX" 2>/dev/null)"})
  if (($#candidates)); then
    compadd -- "${candidates[@]}"
  else
    _files
  fi
}
compdef _tileplan tileplan tileplan-server
