package dropin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// An addressForm says how to read sminfo's address.
type addressForm int

const (
	byLID addressForm = iota
	byRoute
	byGUID
)

// A badAddress says what was wrong with one, and what would be right.
type badAddress struct{ error }

// A destination is a node to query. The zero value is the local node, as LID 0 is to libibmad.
type destination struct {
	lid   ib.LID  // zero for a directed route
	route []uint8 // the ports to leave by
}

func (d destination) address() umad.Address {
	if d.lid == 0 {
		return umad.Directed(d.route...)
	}
	return umad.Address{LID: d.lid}
}

func (d destination) String() string {
	if d.lid != 0 {
		return fmt.Sprintf("Lid %d", uint16(d.lid))
	}
	var text strings.Builder
	text.WriteString("DR path slid 0; dlid 0; 0")
	for _, port := range d.route {
		fmt.Fprintf(&text, ",%d", port)
	}
	return text.String()
}

func (r *sminfo) resolve(s *session, client *umad.Client, from localPort) (destination, error) {
	switch {
	case r.Address == nil:
		return destination{lid: from.smLID}, nil
	case r.Form == byRoute:
		return parseRoute(*r.Address)
	case r.Form == byGUID:
		return r.lookUp(s, client, from)
	default:
		return parseLID(*r.Address)
	}
}

func parseLID(text string) (destination, error) {
	n := int32(strtol(text))
	if lid := ib.LID(n); int32(lid) == n && lid.Assigned() {
		return destination{lid: lid}, nil
	}
	return destination{}, badAddress{fmt.Errorf("%q is not a LID from 1 to 49151; put -G before a GUID, and -D before a route", text)}
}

// parseRoute reads "0,1,5". The first number stands for the local node, whatever it is.
func parseRoute(text string) (destination, error) {
	if text == "" {
		return destination{}, badAddress{errors.New("the route is empty; 0 is this node, and 0,1 is what its port 1 is cabled to")}
	}
	var route []uint8
	for _, hop := range strings.Split(strings.TrimSuffix(text, ","), ",")[1:] {
		route = append(route, uint8(atoi(hop)))
	}
	return destination{route: route}, nil
}

// lookUp queries the SA for the LID of a GUID.
func (r *sminfo) lookUp(s *session, client *umad.Client, from localPort) (destination, error) {
	target := ib.GID{Prefix: cmp.Or(from.gid.Prefix, ib.DefaultPrefix), GUID: ib.GUID(strtoul(*r.Address))}
	switch {
	case target.GUID == 0:
		return destination{}, badAddress{fmt.Errorf("%q is not a GUID such as 0x0002c90300a1b2c1", *r.Address)}
	case from.smLID == 0:
		return destination{}, errors.New("there is no SA to query")
	}
	sa := umad.Address{LID: from.smLID, ServiceLevel: from.smSL, PKeyIndex: r.PKeyIndex}
	paths, err := bounded.Within(r.queryTimeout(s.Deadline), func() ([]mad.PathRecord, error) {
		return umad.Table(context.Background(), client, sa, mad.PathsBetween(from.gid, target))
	})
	// A running SA refuses a GUID that it does not know.
	if _, refused := errors.AsType[mad.Status](err); err != nil && (!refused || errors.Is(err, mad.Unsupported)) {
		s.ibwarn("ib_path_query_via", "sa call path_query failed: %v", err)
		return destination{}, err
	}
	if len(paths) == 0 {
		return destination{}, badAddress{fmt.Errorf("the SA has no path to %s; -G takes the GUID of a port, not of its node", target.GUID)}
	}
	return destination{lid: paths[0].DestinationLID}, nil
}
