package mad_test

import (
	"fmt"
	"log"

	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A directed request for the description of the node two cables away.
func ExampleGet_Encode() {
	packet, err := mad.Get{Attribute: &mad.NodeDescription{}, Directed: true, Path: []uint8{1, 17}}.Encode(42)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d bytes, header %x, path %d\n", len(packet), packet[:18], packet[129:131])
	// Output: 256 bytes, header 0181010100000002000000000000002a0010, path [1 17]
}
