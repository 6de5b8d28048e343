name: ttd
arch: amd64
version: ${VERSION}
section: devel
maintainer: The ttd maintainers
description: |
  Time-travel debugger that needs no hardware counters
  It records a program once, and replays that exact run forwards and backwards.
license: MIT
suggests: [gdb]
contents:
  - {src: bin/ttd, dst: /usr/bin/ttd}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/bash-completion/completions/ttd, dst: /usr/share/bash-completion/completions/ttd}
  - {src: share/fish/vendor_completions.d/ttd.fish, dst: /usr/share/fish/vendor_completions.d/ttd.fish}
  - {src: share/zsh/site-functions/_ttd, dst: /usr/share/zsh/vendor-completions/_ttd, packager: deb}
  - {src: share/zsh/site-functions/_ttd, dst: /usr/share/zsh/site-functions/_ttd, packager: rpm}
  - {src: share/doc/ttd, dst: /usr/share/doc/ttd, type: tree}
