package mad

import (
	"encoding/binary"
	"fmt"
)

// Offsets in the SA header.
const (
	offsetRecordWords   = 44 // AttributeOffset: the distance between records, in words of 8 bytes
	offsetComponentMask = 48
)

// A Query is a request to the SA for a table of records. Functions such as [AllNodes] make one.
type Query[Record any] struct {
	table         table[Record]
	template      Record
	componentMask uint64 // a bit for each component of the template that a record must equal
}

// A table is a kind of record.
type table[Record any] struct {
	attribute uint16
	size      int // in bytes, as far as layout reads
	layout    func(*Record, codec)
}

func (t table[Record]) where(componentMask uint64, template Record) Query[Record] {
	return Query[Record]{table: t, template: template, componentMask: componentMask}
}

func (q Query[Record]) header() header {
	return header{Class: q.Class(), Method: getTable, Attribute: q.table.attribute}
}

// Class is SubnetAdministration.
func (Query[Record]) Class() Class { return SubnetAdministration }

// Encode returns the request's packet.
func (q Query[Record]) Encode(transaction uint32) ([]byte, error) {
	if q.table.layout == nil {
		return nil, fmt.Errorf("a zero %T selects no table", q)
	}
	h := q.header()
	h.Transaction = transaction
	packet := h.packet()
	binary.BigEndian.PutUint64(packet[offsetComponentMask:], q.componentMask)
	q.table.layout(&q.template, encoder(packet[h.Class.dataOffset():]))
	return packet, nil
}

// Decode returns the records of a reply whose segments have been joined, as the
// kernel joins them. A refusal is returned as a [Status].
func (q Query[Record]) Decode(reply []byte) ([]Record, error) {
	start := q.Class().dataOffset()
	if err := q.header().checkReply(reply, start); err != nil {
		return nil, err
	}
	records := []Record{}
	stride := 8 * int(binary.BigEndian.Uint16(reply[offsetRecordWords:]))
	switch {
	case stride == 0:
		return records, nil
	case stride < q.table.size:
		return nil, fmt.Errorf("the reply's records have %d bytes, and need %d", stride, q.table.size)
	}
	for ; start+stride <= len(reply); start += stride {
		var record Record
		q.table.layout(&record, decoder(reply[start:]))
		records = append(records, record)
	}
	return records, nil
}

// EncodeResponse returns the GetTableResp that carries the records, for simulations such as package umadtest.
func (q Query[Record]) EncodeResponse(request []byte, records []Record) []byte {
	packet, words := responseTo(request, getTable, q.Class().dataOffset()), (q.table.size+7)/8
	binary.BigEndian.PutUint16(packet[offsetRecordWords:], uint16(words))
	for _, record := range records {
		data := make([]byte, 8*words)
		q.table.layout(&record, encoder(data))
		packet = append(packet, data...)
	}
	return packet
}
