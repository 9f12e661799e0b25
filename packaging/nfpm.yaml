# The .deb and the .rpm. scripts/package runs nfpm in the tree that it has staged.
# There are no scripts, so that installing starts and enables nothing.
name: ibdoctor
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: 1
section: net
priority: optional
maintainer: The ibdoctor authors
license: MIT
description: |-
  InfiniBand diagnostics that name the cause
  ibdoctor says what is wrong with InfiniBand on a host, and what to do next.
  It is one static binary that needs no configuration, and it only ever reads.
rpm:
  buildhost: localhost # the real one would make each machine's package differ

contents:
  - {src: bin/ibdoctor, dst: /usr/bin/ibdoctor}
  - {src: share/ibdoctor/ibdoctor.conf, dst: /etc/ibdoctor/ibdoctor.conf, type: config|noreplace}
  - {dst: /etc/ibdoctor, type: dir}
  - {src: lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: share/ibdoctor, dst: /usr/share/ibdoctor, type: tree}
  - {src: share/doc/ibdoctor, dst: /usr/share/doc/ibdoctor, type: tree}
  - {src: share/doc/ibdoctor/LICENSE, dst: /usr/share/doc/ibdoctor/copyright, packager: deb}
  - {src: share/man/man1/ibdoctor.1.gz, dst: /usr/share/man/man1/ibdoctor.1.gz}
  - {src: share/bash-completion/completions/ibdoctor, dst: /usr/share/bash-completion/completions/ibdoctor}
  - {src: share/fish/vendor_completions.d/ibdoctor.fish, dst: /usr/share/fish/vendor_completions.d/ibdoctor.fish}
  - {src: share/zsh/site-functions/_ibdoctor, dst: /usr/share/zsh/vendor-completions/_ibdoctor, packager: deb}
  - {src: share/zsh/site-functions/_ibdoctor, dst: /usr/share/zsh/site-functions/_ibdoctor, packager: rpm}
