# shellcheck shell=bash
# The password and the certificates that all servers share. Sourced; needs $run.
: "${run:?}"

# certificate NAME OPENSSL_OPTION...: makes NAME.pem and NAME.key.
certificate() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout "$run/$1.key" -out "$run/$1.pem" "${@:2}" 2>/dev/null
}

# signed_by CA NAME OPENSSL_OPTION...
signed_by() { certificate "${@:2}" -addext basicConstraints=CA:false -CA "$run/$1.pem" -CAkey "$run/$1.key"; }

make_credentials() {
  [[ -f $run/encrypted.key ]] && return
  need_debian openssl
  openssl rand -hex 12 >"$run/password"
  certificate ca -subj "/CN=outbox ca"
  certificate other-ca -subj "/CN=outbox other-ca"
  # It names only "localhost", so that 127.0.0.1 is a wrong host name.
  signed_by ca server -subj /CN=localhost -addext subjectAltName=DNS:localhost
  signed_by ca client -subj /CN=client
  signed_by other-ca stranger -subj /CN=stranger
  openssl pkey -in "$run/client.key" -aes256 -passout "file:$run/password" -out "$run/encrypted.key"
}

password() { cat "$run/password"; }
