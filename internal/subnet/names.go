package subnet

import "github.com/ibdoctor/ibdoctor/ib"

// Names is a node name map. Sites need one because unmanaged switches all have the same description.
type Names map[ib.GUID]string

// Rename sets the alias of each node that the node name map lists.
func (m *Map) Rename(names Names) {
	for i := range m.Nodes {
		if name := names[m.Nodes[i].GUID]; name != "" {
			m.Nodes[i].Alias = name
		}
	}
	if m.Recorded != nil {
		m.Recorded.Rename(names)
	}
}
