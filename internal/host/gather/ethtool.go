package gather

import (
	"context"
	"errors"
	"math"

	"github.com/mdlayher/netlink"
	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// These are from linux/ethtool_netlink.h. Package unix lacks them.
const (
	ethtoolFECHeader = 1
	ethtoolFECActive = 4
)

// ethernetPhysical reads the physical layer of a RoCE port. A VF has none of its own, and a bond has one for each member.
func (g *gatherer) ethernetPhysical(ctx context.Context, a host.Adapter, port host.Port) {
	own, _ := port.Interface.Get()
	if own.Name == "" || len(own.Members) > 0 || a.Function.Address == "" || a.IsVF() {
		return
	}
	emit := func(physical fact.Of[link.Physical]) {
		g.emit(host.Facts{Physical: map[string]fact.Of[link.Physical]{port.Name: physical}})
	}
	emit(timedOut[link.Physical]())
	emit(askDriver(ctx, g, func() (link.Physical, error) { return queryEthtool(own.Name, a.Function.Address, port.HasLink()) }))
}

func queryEthtool(name string, address hw.PCIAddress, up bool) (link.Physical, error) {
	ioctl, err := ethtool.NewEthtool()
	if err != nil { // a sandbox may forbid IP sockets
		return link.Physical{}, errors.Join(errors.ErrUnsupported, err)
	}
	defer ioctl.Close()
	switch bus, err := ioctl.BusInfo(name); {
	case err != nil:
		return link.Physical{}, err
	case bus != string(address): // /sys is another network namespace's, where the name means another interface
		return link.Physical{}, unix.ENODEV
	case !up:
		status, err := downStatus(name)
		return link.Physical{Layer: ib.Ethernet, State: ib.Polling, PHY: link.PHY{Status: status}}, err
	}
	fec, _ := activeFEC(name) // the errors can be judged without it
	// The buffers are new, since the kernel leaves them alone if the number of statistics has just changed.
	statistics, err := ioctl.StatsWithBuffer(name, new(ethtool.EthtoolGStrings), new(ethtool.EthtoolStats))
	if err != nil && !isUnsupported(err) {
		return link.Physical{}, err
	}
	ber, err := berOf(statistics, fec, bitsSinceBoot(ioctl, name))
	return link.Physical{Layer: ib.Ethernet, State: ib.LinkUp, PHY: link.PHY{FEC: fec}, BER: ber}, err
}

// bitsSinceBoot is zero if it is unknown. It does not use the RDMA port's rate, which is 40 Gb/s for any speed that mlx5_ib does not know.
func bitsSinceBoot(ioctl *ethtool.Ethtool, name string) float64 {
	mbps, speedErr := ioctl.CmdGet(new(ethtool.EthtoolCmd), name) // GetLinkSettings may print to stdout, which carries the facts
	up, uptimeErr := uptime()
	if speedErr != nil || uptimeErr != nil || mbps == math.MaxUint32 {
		return 0
	}
	return float64(mbps) * 1e6 * up.Seconds()
}

func ethtoolRequest(header uint16, name string) *netlink.AttributeEncoder {
	request := netlink.NewAttributeEncoder()
	request.Nested(header, func(device *netlink.AttributeEncoder) error {
		device.String(unix.ETHTOOL_A_HEADER_DEV_NAME, name)
		return nil
	})
	return request
}

func activeFEC(name string) (fec link.FEC, err error) {
	request := ethtoolRequest(ethtoolFECHeader, name)
	err = netlinkGet(unix.ETHTOOL_GENL_NAME, unix.ETHTOOL_MSG_FEC_GET, request, func(attribute *netlink.AttributeDecoder) {
		if attribute.Type() != ethtoolFECActive {
			return
		}
		fec = link.FECOnly
		if attribute.Uint32() == unix.ETHTOOL_LINK_MODE_FEC_NONE_BIT {
			fec = link.NoFEC
		}
	})
	return fec, err
}

// downStatus is zero if the driver gives no reason.
func downStatus(name string) (link.Status, error) {
	var state fact.Of[uint8]
	var substate uint8
	request := ethtoolRequest(unix.ETHTOOL_A_LINKSTATE_HEADER, name)
	err := netlinkGet(unix.ETHTOOL_GENL_NAME, unix.ETHTOOL_MSG_LINKSTATE_GET, request, func(attribute *netlink.AttributeDecoder) {
		switch attribute.Type() {
		case unix.ETHTOOL_A_LINKSTATE_EXT_STATE:
			state = fact.Known(attribute.Uint8())
		case unix.ETHTOOL_A_LINKSTATE_EXT_SUBSTATE:
			substate = attribute.Uint8()
		}
	})
	if number, given := state.Get(); given {
		return link.Status{Message: extendedState(number, substate)}, err
	}
	return link.Status{}, err
}
