# shellcheck shell=bash
# Background processes, each known by a file that holds its id. Sourced; needs $home.
: "${home:?}"

# Our servers outlive the shell that started them, so one that has ended may linger as a zombie.
alive() { grep -qs '^State:.[^ZX]' "/proc/$1"/task/*/status; }

# running PID_FILE
running() { [[ -f $1 ]] && alive "$(<"$1")"; }

# launch PID_FILE COMMAND...
launch() {
  running "$1" && return
  "${@:2}" </dev/null >>"$home/log" 2>&1 &
  echo $! >"$1"
}

# end SIGNAL PID_FILE...
end() {
  local file pid
  for file in "${@:2}"; do
    [[ -f $file ]] || continue
    pid=$(<"$file")
    kill "-$1" "$pid" 2>/dev/null || true
    while alive "$pid"; do sleep 0.05; done
    rm "$file"
  done
}

# unprivileged ARRAY: sets it to the words before a program that refuses to run as root. The checkout may be in root's
# home, so the program keeps the right to reach files.
unprivileged() {
  local -n words=$1
  words=()
  ((EUID == 0)) || return 0
  chown -R nobody "$home"
  words=(setpriv --reuid nobody --securebits +no_setuid_fixup --inh-caps +dac_override --ambient-caps +dac_override)
  : "${words[@]}"
}
