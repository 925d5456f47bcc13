# Turns the C++ blocks of some pages into one source, whose errors name the page and the line.
#
# A block is statements, which may use the members of `manual::Service`. A word after "cpp" names another such struct,
# or is "file" for declarations, which the rest of the page may use.

FNR == 1 { page++ }

/^```(cpp|c\+\+|cxx)/ {
  context = $2 == "" ? "Service" : $2
  code = code "namespace manual::page_" page " {\n"
  if (context != "file") code = code "struct Example" (++count) " : " context " { Result run() {\n"
  code = code "#line " (FNR + 1) " \"" FILENAME "\"\n"
  next
}

context == "" { next }

/^```/ {
  code = code (context == "file" ? "" : "} };\n") "}\n"
  context = ""
  next
}

/^#include/ {
  includes = includes $0 "\n"
  $0 = ""
}

{ code = code $0 "\n" }

END {
  if (count == 0) exit 1
  printf "%s#pragma GCC diagnostic push\n", includes
  # An example shows how to get something, and often stops there.
  split("shadow unused-variable unused-but-set-variable", excused)
  for (i in excused) print "#pragma GCC diagnostic ignored \"-W" excused[i] "\""
  printf "%s#pragma GCC diagnostic pop\n", code
}
