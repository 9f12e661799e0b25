package subnet

import (
	"encoding/json"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
)

// An SMList is the SMs of a [Map]. A saved sweep stores them in a shorter form than a snapshot does.
type SMList []SM

type storedSM struct {
	LID         ib.LID  `json:"lid,omitempty"`
	GUID        ib.GUID `json:"guid"`
	Node        ib.GUID `json:"node_guid"`
	Description string  `json:"description,omitempty"`
	Priority    *uint8  `json:"priority,omitempty"`
	State       string  `json:"state"`
}

// MarshalJSON writes the form of a saved sweep.
func (l SMList) MarshalJSON() ([]byte, error) {
	stored := make([]storedSM, len(l))
	for i, sm := range l {
		stored[i] = storedSM{LID: sm.LID, GUID: sm.GUID, Node: sm.Node, Description: sm.Name(), State: sm.StateName()}
		if info, responded := sm.Info.Get(); responded {
			stored[i].Priority = &info.Priority
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (l *SMList) UnmarshalJSON(data []byte) error {
	var stored []storedSM
	err := json.Unmarshal(data, &stored)
	*l = make(SMList, len(stored))
	for i, s := range stored {
		const isSM ib.Capabilities = 1 << 1 // a sweep lists only the ports that have this bit
		probe := SMProbe{LID: s.LID, Info: s.info(), Description: fact.Known(s.Description), Capabilities: fact.Known(isSM)}
		(*l)[i] = SM{SMProbe: probe, GUID: s.GUID, Node: s.Node}
	}
	return err
}

func (s storedSM) info() fact.Of[SMInfo] {
	info := SMInfo{GUID: s.GUID}
	if s.Priority != nil {
		info.Priority = *s.Priority
	}
	const states = 1 << 4
	for ; info.State < states; info.State++ {
		if info.State.String() == s.State {
			return fact.Known(info)
		}
	}
	return fact.Missing[SMInfo](fact.Gap{Reason: fact.TimedOut})
}
