package hw

// NVSwitchMark is the text in the VPD that sets [VPD.ManagesNVSwitch].
const NVSwitchMark = "SW_MNG"

// VPD is an adapter's vital product data.
type VPD struct {
	Name       string `json:"name,omitempty"`
	PartNumber string `json:"part_number,omitempty"`
	Serial     string `json:"serial,omitempty"`
	// ManagesNVSwitch marks the ConnectX through which an HGX board's NVLink switches are managed.
	ManagesNVSwitch bool `json:"manages_nvswitch,omitempty"`
}

// A Machine is the server that holds the adapters. It has no serial number.
type Machine struct {
	Vendor      string `json:"vendor,omitempty"`
	Model       string `json:"model,omitempty"`
	BIOSVersion string `json:"bios_version,omitempty"`
	BIOSDate    string `json:"bios_date,omitempty"`
}

// A Temperature is one sensor's reading, in degrees Celsius.
type Temperature struct {
	Sensor  string  `json:"sensor"`
	Celsius float64 `json:"celsius"`
	Limit   float64 `json:"limit,omitempty"` // zero if the adapter reports none
}
