package sysfs

import "strings"

// A Node is a character device that the kernel offers for an RDMA device.
type Node struct {
	Path   string // such as /dev/infiniband/umad0; a container may lack it
	Device string
	Port   uint8 // zero for a verbs node, which serves them all
}

// ManagementNodes lists the umad devices. Without ib_umad, the error matches [os.ErrNotExist].
func (f FS) ManagementNodes() ([]Node, error) { return f.nodes("infiniband_mad", "umad") }

// VerbsNodes lists the uverbs devices. Without ib_uverbs, the error matches [os.ErrNotExist].
func (f FS) VerbsNodes() ([]Node, error) { return f.nodes("infiniband_verbs", "uverbs") }

func (f FS) nodes(class, prefix string) ([]Node, error) {
	dir := f.at("class", class)
	names, err := dir.list()
	var nodes []Node
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if device, ok := read(dir.at(name, "ibdev"), verbatim[string]).Get(); ok {
			nodes = append(nodes, Node{"/dev/infiniband/" + name, device, read(dir.at(name, "port"), number[uint8]).Or(0)})
		}
	}
	return nodes, err
}
