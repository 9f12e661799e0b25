package e2e

// The command lines that the drop-ins are compared on. $dev is a device whose port 1 is
// active; $lid, $guid and $route lead to the master, and $other is a LID without a manager.
// $wait is a timeout: long where an answer will come, and short where none will.

// everyFlag has each flag and each form of argument at least once.
const everyFlag = `
	ibstat
	ibstat -l
	ibstat -s
	ibstat -p
	ibstat --list_of_cas $dev
	ibstat --short $dev 7
	ibstat --port_list -l $dev 7
	ibstat $dev -v --debug -z /dev/null
	ibstat $dev 1 --verbose -d --config /dev/null
	ibstat $dev 2
	ibstat $dev 3
	ibstat nothing
	ibstat -V
	ibstat -h
	ibstat -C $dev
	ibstatus
	ibstatus $dev
	ibstatus $dev:2 $dev:1
	ibstatus $dev:1 nothing $dev
	sminfo
	sminfo $lid
	sminfo -C $dev -P 1 -L -t 5000 -y 0 -e -v -d $lid
	sminfo --Ca $dev --Port 1 --Lid --timeout 5000 --m_key 0 --errors --verbose --debug $lid
	sminfo -D $route
	sminfo --Direct $route
	sminfo -t $wait -G $guid
	sminfo -t 20 --Guid 0x1234
	sminfo -s 1 -p 2 -a 3 $lid 0
	sminfo --state 1 --priority 2 --activity 3
	sminfo -t 20 $other
	sminfo -t 20 -D 0
	sminfo -t 20 -P 2 -D 0,2,30
	sminfo -C nothing
	sminfo -C $dev -P 9
	sminfo abc
	sminfo -t 0
	sminfo --version
	sminfo --help
	sminfo -K
	echo CA=nothing | sminfo -z /dev/stdin
	printf 'CA=%s\nPort=1\ntimeout=5000\nm_key=0x0\n' $dev | sminfo --config /dev/stdin
	sminfo -y ask
`

// everyState is run on each broken host.
const everyState = `
	ibstat
	ibstat $dev 1
	ibstatus
	sminfo -t $wait
	sminfo -t $wait -C $dev -P 1 1
	sminfo -t 20 -D 0,1
	sminfo -t 20 -G 0x1234
	sminfo abc
`

// everyQuirk is what getopt_long, strtoul and the shell make of odd lines.
const everyQuirk = `
	ibstat -lsp
	ibstat -sl
	ibstat -ss
	ibstat --l
	ibstat --s
	ibstat --p
	ibstat --ver
	ibstat --verb
	ibstat --vers
	ibstat --short=1
	ibstat --=x
	ibstat ---s
	ibstat -short
	ibstat -z
	ibstat -sz/dev/null
	ibstat -z -l
	ibstat --config= -l
	ibstat -V -x
	ibstat -x -V
	ibstat -:
	ibstat -
	ibstat ''
	ibstat --
	ibstat -- -l
	ibstat -l nothing
	ibstat -p nothing
	ibstat $dev/
	ibstat $dev:1
	ibstat $dev 0
	ibstat $dev ''
	ibstat $dev one
	ibstat $dev 0x1
	ibstat $dev 01
	ibstat $dev ' +1st'
	ibstat $dev -1
	ibstat -- $dev -1
	ibstat $dev 4294967297
	ibstat $dev 99999999999999999999
	ibstat $dev 1 more words
	export POSIXLY_CORRECT=; ibstat $dev -s
	export POSIXLY_CORRECT=; ibstat -s $dev
	ibstat | head -n 1
	ibstatus ''
	ibstatus '' nothing
	ibstatus $dev '' nothing
	ibstatus $dev:
	ibstatus $dev:+
	ibstatus $dev:$dev
	ibstatus $dev:7:1
	ibstatus $dev:01
	ibstatus $dev:9
	ibstatus $dev/
	ibstatus $dev $dev
	ibstatus nothing:
	ibstatus --help
	ibstatus $dev -h
	! ibstatus -h
	sminfo $(printf 0x%x $lid)
	sminfo $(printf 0%o $lid)
	sminfo " +${lid}th"
	sminfo $((lid + 0x100000000))
	sminfo 0
	sminfo 0x
	sminfo 08
	sminfo ''
	sminfo -
	sminfo -- -1
	sminfo 0xc000
	sminfo 0x10001
	sminfo -t 20 0xbfff
	sminfo $guid
	sminfo $lid zero
	sminfo $lid 0x1
	sminfo $lid 0 more
	sminfo $route -D
	sminfo -D
	sminfo -G
	sminfo -DL $lid
	sminfo -LGD $route
	sminfo -D ''
	sminfo -D $route,
	sminfo -D 7${route#0}
	sminfo -D ${route#0}
	sminfo -t 20 -D abc
	sminfo -t 20 -D 0,2
	sminfo -t 20 -D 0,,1
	sminfo -t 20 -D 0,1
	sminfo -t 20 -D 0$(printf ',1%.0s' $(seq 64))
	sminfo -G $((guid))
	sminfo -G $own
	sminfo -G ${guid#0x}
	sminfo -G 0
	sminfo -G abc
	sminfo -G 0x1ffffffffffffffff
	sminfo -C$dev -P1 -t0x1000
	sminfo -evC $dev
	sminfo --C=$dev --P=01 --t=5000 --m=0x0 --p 3 --s=2 --a 1
	sminfo --ca $dev
	sminfo --D $route
	sminfo --v
	sminfo -C
	sminfo -C ''
	sminfo -C -P
	sminfo -C nothing -C $dev
	sminfo -C nothing abc
	sminfo -d -C nothing
	sminfo -P 0
	sminfo -P one
	sminfo -P 9
	sminfo -P 257
	sminfo -C $dev -P -1
	sminfo -t
	sminfo -t ''
	sminfo -t -5
	sminfo -t 5s
	sminfo -t '5000 '
	sminfo -t ' 5000'
	sminfo -t 2147483648
	sminfo -d -t x
	sminfo -t x -d
	sminfo -t x -V
	sminfo -V -t x
	sminfo -y ''
	sminfo -y -1
	sminfo -y 0xffffffffffffffff
	echo 0 | sminfo -y ask
	sminfo -y 0x10000000000000000
	sminfo -z /nowhere
	sminfo -z /
	echo CA=nothing | sminfo -z /dev/stdin -C $dev
	printf 'CA=nothing' | sminfo -z /dev/stdin
	printf 'CA=nothing\n\nCA=%s\n' $dev | sminfo -z /dev/stdin
	printf '#CA=a\n CA=b\nca=c\n\357\273\277CA=d\nsa_key=1\n' | sminfo -z /dev/stdin
	echo CAT=a=b | sminfo -z /dev/stdin
	printf 'Port = 0x9 # spare\r\n' | sminfo -z /dev/stdin
	echo timeout=soon | sminfo -z /dev/stdin
	! printf 'CA = %s\r\n' $dev | sminfo -z /dev/stdin
	! echo CA=nothing | sminfo -C $dev -z /dev/stdin
	! echo CA= | sminfo -z /dev/stdin
	! sminfo -Y 0 -G $guid
	! ibstat >/dev/full
`
