package snapshot

import (
	"cmp"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// standardName matches the names that the kernel and udev give a device or an interface, except those made from its address.
var standardName = lazy.Compile(`\b(?:(?:mlx[45]_|mlx5_bond_|hfi1_|mthca|qib|irdma|bnxt_re|qedr|efa_|cxgb4_|rxe|siw|umad|uverbs|ib|eth|em|bond|nvme)(?:0|[1-9]\d{0,2})` +
	`|(?:en|ib|roce|rdma|iw|opa)(?:P\d{1,5})?(?:o\d{1,5}|p\d{1,3}s\d{1,2}|s\d{1,4})(?:(?:[fdv]|np)\d{1,3}){0,3})(?:\.[0-9a-f]{1,4}\b)?\b`)

// name replaces the words of a renamed device or interface, as they are replaced in the log.
func (r *redactor) name(name string) string { return r.keepMatches(standardName, name) }

// port takes a name such as mlx5_0:1.
func (r *redactor) port(name string) string {
	at := strings.LastIndexByte(name, ':')
	if at < 0 || !isDecimal(name[at+1:]) || len(name[at:]) > len(":255") {
		return r.name(name)
	}
	return r.name(name[:at]) + name[at:]
}

// netdev keeps the parent's name as a prefix of a VLAN's, since the rules match them by that.
func (r *redactor) netdev(name string) string {
	parent := standardName().FindString(name)
	if !strings.HasPrefix(name+".", parent+".") || parent == "" {
		parent, _, _ = strings.Cut(name, ".")
	}
	parts := strings.Split(name[len(parent):], ".")
	parts[0] = r.name(parent)
	for i := 1; i < len(parts); i++ {
		parts[i] = r.digits(parts[i], 1)
	}
	return strings.Join(parts, ".")
}

// hostName treats node7 and node7.example.org as one.
func (r *redactor) hostName(name string) string {
	short, _, _ := strings.Cut(name, ".")
	return r.replace(cmp.Or(short, name))
}

var adapterDescription = lazy.Compile(`^(\S+)( (?:mlx\d_\d{1,3}|HCA-\d{1,3}))$`)

// description keeps only the adapter's name from a node description such as "HOST mlx5_0".
func (r *redactor) description(text string) string {
	groups := adapterDescription().FindStringSubmatch(text)
	if groups == nil {
		return r.replace(text)
	}
	return r.hostName(groups[1]) + groups[2]
}

var mstDevice = lazy.Compile(`^/dev/mst/mt\d{4,5}_pci(?:conf|_cr)\d{1,2}(?:\.\d)?$`)

// queriedDevice redacts the device argument of a firmware tool.
func (r *redactor) queriedDevice(device string) string {
	_, err := hw.ParsePCIAddress(device)
	if err == nil || mstDevice().MatchString(device) {
		return device
	}
	return r.name(device)
}
