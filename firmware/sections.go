package firmware

import "fmt"

// A sectionType says what an entry in a table of contents leads to.
type sectionType uint8

// The types that get special treatment. The others only have their CRC checked.
const (
	imageInfo      sectionType = 0x10
	signature256   sectionType = 0xa0
	keys2048       sectionType = 0xa1
	signature512   sectionType = 0xa3
	keys4096       sectionType = 0xa4
	hmacDigest     sectionType = 0xa5
	bootSignatures sectionType = 0xa7
	mfgInfo        sectionType = 0xe0
	devInfo        sectionType = 0xe1
	endOfTable     sectionType = 0xff
)

// sectionNames are those that mstflint verify prints.
var sectionNames = map[sectionType]string{
	0x01: "BOOT_CODE", 0x02: "PCI_CODE", 0x03: "MAIN_CODE", 0x04: "PCIE_LINK_CODE", 0x05: "IRON_PREP_CODE",
	0x06: "POST_IRON_BOOT_CODE", 0x07: "UPGRADE_CODE", 0x08: "HW_BOOT_CFG", 0x09: "HW_MAIN_CFG", 0x0a: "PHY_UC_CODE",
	0x0b: "PHY_UC_CONSTS", 0x0c: "PCIE_PHY_UC_CODE", 0x0d: "CCIR_INFRA_CODE", 0x0e: "CCIR_ALGO_CODE",
	0x10: "IMAGE_INFO", 0x11: "FW_BOOT_CFG", 0x12: "FW_MAIN_CFG", 0x18: "ROM_CODE", 0x20: "RESET_INFO",
	0x30: "DBG_FW_INI", 0x32: "DBG_FW_PARAMS", 0x33: "FW_ADB", 0x34: "GB_FW_CODE",
	0xa0: "IMAGE_SIGNATURE_256", 0xa1: "PUBLIC_KEYS_2048", 0xa2: "FORBIDDEN_VERSIONS", 0xa3: "IMAGE_SIGNATURE_512",
	0xa4: "PUBLIC_KEYS_4096", 0xa5: "HMAC_DIGEST", 0xa6: "RSA_PUBLIC_KEY", 0xa7: "RSA_4096_SIGNATURES",
	0xe0: "MFG_INFO", 0xe1: "DEV_INFO", 0xe2: "NV_DATA", 0xe3: "VPD_R0", 0xe4: "NV_DATA", 0xe5: "FW_NV_LOG", 0xe6: "NV_DATA",
}

func (t sectionType) String() string {
	if name, known := sectionNames[t]; known {
		return name
	}
	return fmt.Sprintf("type 0x%02x", uint8(t))
}
