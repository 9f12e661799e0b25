package flash

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// The checks. The parts of an image that stay unchecked have ids too.
const (
	checkImage finding.Check = "image"
	// CheckPSID is left open for a card that shows none, or an image.
	CheckPSID finding.Check = "psid"
)

// The questions of fw-check and of fw-info.
var (
	FitQuestion   = verdict.Question{Own: []finding.Check{checkImage, CheckPSID}}
	ImageQuestion = verdict.Question{Own: []finding.Check{checkImage}}
)

var readPSID = finding.Run("Read the card's PSID from its flash, and get the image for that.", "sudo mstflint -d PCI_ADDRESS query")

var (
	imageDamaged = finding.Register(finding.Kind{
		ID: "image-damaged", Severity: finding.Critical, Affects: finding.Host, Needs: checkImage, Mandatory: true,
		Title: "do not flash: the image is damaged",
		Why:   "A card may not boot from it, and would then need its recovery jumper.",
		Fix:   []finding.Step{finding.Do("Download the image again, and copy it in binary mode.")},
	})
	psidMismatch = finding.Register(finding.Kind{
		ID: "psid-mismatch", Severity: finding.Critical, Affects: finding.Host, Needs: CheckPSID, Mandatory: true,
		Title: "do not flash: the image is for another board",
		Why: "The PSID names the board that firmware is configured for. Boards with the same chip, and even the same part number, " +
			"can differ in what the firmware must know, so with this image the card may not work.",
		Fix: []finding.Step{finding.Do("Get the image with the card's PSID, from the vendor whose name is on the card.")},
	})
	chipMismatch = finding.Register(finding.Kind{
		ID: "chip-mismatch", Severity: finding.Critical, Affects: finding.Host, Needs: CheckPSID, Mandatory: true,
		Title: "do not flash: the image is for another chip",
		Why:   "Firmware runs only on the chips that it was built for, whatever the PSIDs say.",
		Fix:   []finding.Step{readPSID},
	})
	partMismatch = finding.Register(finding.Kind{
		ID: "part-number-mismatch", Severity: finding.Critical, Affects: finding.Host, Needs: CheckPSID, Mandatory: true,
		Title: "do not flash: the image is for another model",
		Why:   "The card's PSID is unknown, but the part number in its product data is enough to rule this image out.",
		Fix:   []finding.Step{readPSID},
	})
	notSecure = finding.Register(finding.Kind{
		ID: "image-not-secure", Severity: finding.Critical, Affects: finding.Host, Needs: checkImage, Mandatory: true,
		Title: "do not flash: the card takes only secure firmware",
		Why:   "A card that runs secure firmware checks each update's signature, and no flag of mstflint overrides that.",
		Fix:   []finding.Step{finding.Do("Get the vendor's signed release for the card's PSID.")},
	})
	fitsSomeCards = finding.Register(finding.Kind{
		ID: "image-fits-some-cards", Severity: finding.Warning, Affects: finding.Host, Needs: CheckPSID, Mandatory: true,
		Title: "the image fits only some of the cards",
		Why:   "It must not be flashed to the others.",
		Fix:   []finding.Step{finding.Run("Name the card that you mean.", "ibdoctor fw-check IMAGE --device DEVICE_NAME")},
	})
	severalImages = finding.Register(finding.Kind{
		ID: "several-images", Severity: finding.Warning, Affects: finding.Host, Needs: checkImage, Mandatory: true,
		Title: "there are several images to choose from",
		Why:   "Only a single image can get a pass.",
		Fix:   []finding.Step{finding.Do("Run fw-check again with the chosen one alone.")},
	})
	notBurnable = finding.Register(finding.Kind{
		ID: "image-not-burnable", Severity: finding.Warning, Affects: finding.Host, Needs: checkImage, Mandatory: true,
		Title: "the image fits, but mstflint cannot burn the file as it is",
		Why:   "Exit 0 tells a script to burn the file, and mstflint refuses a packed download, an MFA archive, a directory and most raw dumps of a flash chip.",
		Fix:   []finding.Step{finding.Run("Unpack or extract the image, or get the vendor's in place of a dump, and check that file.", "ibdoctor fw-check IMAGE")},
	})
	downgrade = finding.Register(finding.Kind{
		ID: "image-downgrade", Severity: finding.Warning, Affects: finding.Host, Needs: checkImage,
		Title: "the image is older than the card's firmware",
		Why:   "A downgrade brings back old bugs, and mstflint -y makes one without asking.",
		Fix:   []finding.Step{finding.Do("Go on only if you mean to downgrade.")},
	})
	debugBuild = finding.Register(finding.Kind{
		ID: "image-debug-build", Severity: finding.Warning, Affects: finding.Host, Needs: checkImage,
		Title: "the image is a debug or development build",
		Why:   "It is not for production. A secure card refuses a debug build unless it holds a token, and a development key altogether.",
		Fix:   []finding.Step{finding.Do("Use the released image, unless the vendor's support gave you this one for this card.")},
	})
	blankGUIDs = finding.Register(finding.Kind{
		ID: "image-blank-guids", Severity: finding.Warning, Affects: finding.Host, Needs: checkImage, Mandatory: true,
		Title: "the image has blank GUIDs",
		Why:   "It is made for a factory: a card cannot boot from it until GUIDs are set. Its whole-image CRC is blank too.",
		Fix:   []finding.Step{finding.Do("Use the vendor's released image, or set the card's GUIDs in a copy with mstflint sg.")},
	})
	foreignGUIDs = finding.Register(finding.Kind{
		ID: "image-foreign-guids", Severity: finding.Warning, Affects: finding.Host, Needs: checkImage,
		Title: "the image carries GUIDs that may be another card's",
		Why:   "It was read from a card. Burnt to another with those GUIDs, it would put a duplicate on the fabric.",
		Fix:   []finding.Step{finding.Do("Use the vendor's released image, or make sure that the burn keeps this card's GUIDs.")},
	})
	sameVersion = finding.Register(finding.Kind{
		ID: "image-same-version", Severity: finding.Note, Affects: finding.Host, Needs: checkImage,
		Title: "the card has this version already",
		Why:   "Burning it again changes nothing, unless the flash is damaged. mstflint asks before it does so.",
		Fix:   []finding.Step{finding.Do("Look for a newer release if you meant to upgrade.")},
	})
	awaitsReset = finding.Register(finding.Kind{
		ID: "firmware-awaits-reset", Severity: finding.Note, Affects: finding.Host, Needs: checkImage,
		Title: "the flash holds another version than the card runs",
		Why:   "A burn takes effect at the next reset. Until then sysfs shows the old firmware, and mstflint compares with the new.",
		Fix:   []finding.Step{finding.Do("Reset the card or reboot before you burn again. Either interrupts all traffic on the card.")},
	})
	crossFlashed = finding.Register(finding.Kind{
		ID: "psid-cross-flashed", Severity: finding.Note, Affects: finding.Host, Needs: CheckPSID,
		Title: "the PSID is not the one that the card was made with",
		Why:   "Someone has burnt another board's firmware. Updates follow the present PSID, so they keep to that board.",
		Fix:   []finding.Step{finding.Do("If the card misbehaves, go back to firmware with the original PSID.")},
	})
	misleadingName = finding.Register(finding.Kind{
		ID: "image-name-misleading", Severity: finding.Note, Affects: finding.Host, Needs: checkImage,
		Title: "the file's name contradicts its content",
		Why:   "The content is what counts, and what was compared. The file may not be the one that you meant.",
		Fix:   []finding.Step{finding.Do("Check where the file came from, and rename it.")},
	})
)

// MixedFirmware is the finding for a card that lags behind its twins.
var MixedFirmware = finding.Register(finding.Kind{
	ID: "firmware-mixed", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckAdapters, Layer: finding.FirmwareLayer,
	Title: "the card runs older firmware than others of the same board",
	Why:   "Like cards should behave alike. This one was missed by an update, or came in as a spare part.",
	Fix:   []finding.Step{finding.Run("Check the newer image against it. If that passes, the steps to burn it follow.", "ibdoctor fw-check IMAGE --device DEVICE_NAME")},
})
