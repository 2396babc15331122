// Each script only passes the words typed so far to `muster __complete`, so it never goes out of date.
// No word is evaluated, whether typed or offered.

const BASH = String.raw`_muster() {
  local line=@{COMP_LINE:0:COMP_POINT} words answer word
  read -ra words <<<"$line"
  [[ $line == *' ' ]] && words+=('')
  # Bash replaces only what follows the last = or : of a word.
  local kept=@{words[@{#words[@]}-1]%"$2"}
  answer=$(muster __complete "@{words[@]:1}" 2>/dev/null </dev/null)
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    case $word in
      :0) compopt -o default 2>/dev/null ;;
      :* | '') ;;
      *) COMPREPLY+=("$(printf %q "@{word#"$kept"}")") ;;
    esac
  done <<<"$answer"
}
complete -F _muster muster`;

const ZSH = String.raw`#compdef muster
_muster() {
  local -a lines
  lines=("@{(@f)$(muster __complete "@{(@Q)words[2,CURRENT]}" 2>/dev/null </dev/null)}")
  if [[ $lines[-1] == :0 ]]; then
    _files
    return
  fi
  lines=("@{(@)lines[1,-2]//:/\\:}")
  lines=("@{(@)lines//$'\t'/:}")
  _describe muster lines
}
if [[ $funcstack[1] == _muster ]]; then _muster; else compdef _muster muster; fi`;

const FISH = `function __muster_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines (muster __complete $words[2..] "$current" 2>/dev/null </dev/null)
    if test "$lines[-1]" = :0
        __fish_complete_path "$current"
    else
        string match -v -r '^:' -- $lines
    end
end
complete -c muster -f -a '(__muster_complete)'`;

/** A template literal cannot hold the shells' dollar and brace, so the scripts have `@{` in their place. */
const withDollars = (script: string) => script.replaceAll('@{', () => '${');

export const SCRIPTS = { bash: withDollars(BASH), zsh: withDollars(ZSH), fish: FISH };
