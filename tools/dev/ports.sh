# shellcheck shell=bash
# The ports of a server, which it keeps across restarts. Sourced; needs $run and $home.
: "${run:?}" "${home:?}"

listening() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
reserved() { grep -qsx "$1" "$run"/*/ports/*; }

# reserve_ports LABEL...: below the ephemeral range, so that no client takes one while its server is stopped.
reserve_ports() {
  local label number
  mkdir -p "$home/ports"
  for label in "$@"; do
    [[ -f $home/ports/$label ]] && continue
    # 25672 is where a RabbitMQ of the developer's own would listen.
    while number=$((20000 + RANDOM % 12000)) && { ((number == 25672)) || reserved "$number" || listening "$number"; }; do
      :
    done
    echo "$number" >"$home/ports/$label"
  done
}

port() { cat "$home/ports/$1"; }

# ask LABEL BYTES COUNT: sends BYTES, which may have escapes, and prints COUNT bytes of the reply in hex.
ask() (
  exec 3<>"/dev/tcp/127.0.0.1/$(port "$1")" || exit
  printf '%b' "$2" >&3
  timeout 1 od -An -v -tx1 -N "$3" <&3 | tr -d ' \n'
) 2>/dev/null
