package firmware

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

// A signature section holds two UUIDs and an RSA signature. In an unsigned image
// it holds a plain SHA-256 instead, which mstflint does not check and which
// protects the bytes that no CRC covers.
const (
	signatureKeyUUID = 16
	signatureValue   = 32
	signatureSize    = signatureValue + 256
	uuidSize         = 16
)

// A protection is what covers an image as a whole.
type protection int

const (
	unprotected protection = iota
	byDigest
	bySignature
)

// checkProtection verifies the SHA-256, or notes the signature that replaces it.
func (p *tocParser) checkProtection(exempt digestExemptions) protection {
	if !p.image.Intact() { // the digest would only report the same fault again
		return byDigest
	}
	found, claimed := unprotected, word(p.info, infoFlags)&(flagSigned|flagSecure) != 0
	for _, e := range p.entries {
		if head := p.head(e, signatureSize); claimed && (e.kind == signature256 || e.kind == signature512) && hasRSA(head) {
			found = bySignature
			p.image.leaveUnchecked(Signature)
			p.noteKey(head[signatureKeyUUID:])
		}
	}
	e, present := p.find(signature256)
	stored := p.head(e, min(e.data.size, sectorSize))
	if found == bySignature || !present || len(stored) < signatureSize || blank(stored) || hasRSA(stored[:signatureSize]) {
		return found
	}
	digest := p.digest(e, exempt)
	want := make([]byte, len(stored))
	copy(want[signatureValue:], digest)
	p.image.Sections = append(p.image.Sections, Section{"SHA-256", 0, p.firmwareEnd()})
	if !bytes.Equal(stored, want) {
		p.damaged(e.data.offset, "the image does not match its SHA-256, so it has changed since it was built")
	}
	return byDigest
}

// hasRSA tests the length of the value, not the UUIDs. The section often has
// no CRC, and one flipped bit there must not cause the digest to be skipped.
func hasRSA(section []byte) bool {
	tail := section[min(len(section), signatureValue+sha256.Size):]
	return fillerIn(tail) < len(tail)/2
}

// noteKey recognises a development key by the zeros at the end of its UUID.
func (p *tocParser) noteKey(uuid []byte) {
	const counted = 10
	if len(uuid) >= uuidSize && !allOf(uuid[:counted], 0) && allOf(uuid[counted:uuidSize], 0) {
		p.image.Security.DevelopmentKey = true
	}
}

// digestExemptions are what the digest leaves out from ConnectX-7 on, since encryption rewrites them.
type digestExemptions struct {
	cacheLineCRCs bool
	bootRecordCRC span
}

func (p *tocParser) digest(own entry, exempt digestExemptions) []byte {
	masked := []span{{0, magicSize}, own.data, {own.at, tocEntrySize}, exempt.bootRecordCRC}
	end := p.firmwareEnd()
	lines := span{end, 0}
	for _, e := range slices.Backward(p.entries) {
		if e.deviceData && p.image.Format == FS3 {
			masked = append(masked, span{e.at, tocEntrySize})
		} else if e.cacheLines && exempt.cacheLineCRCs && !e.deviceData {
			lines = span{e.data.offset, e.data.size / cacheLineSize * cacheLineSize}
		}
	}
	hash := sha256.New()
	write := func(chunk []byte, address int64) {
		for _, s := range masked {
			s.fill(chunk, address, erased)
		}
		hash.Write(chunk)
	}
	p.flash.stream(span{0, lines.offset}, write)
	p.flash.stream(lines, func(chunk []byte, _ int64) {
		for line := range slices.Chunk(chunk, cacheLineSize) {
			hash.Write(line[:cacheLineData])
		}
	})
	p.flash.stream(span{lines.end(), end - lines.end()}, write)
	return hash.Sum(nil)
}

// dropUnusableSignature clears the signed flags if no card would check the signature, as mstflint does.
func (p *tocParser) dropUnusableSignature() {
	_, hasSignature := p.find(signature256, signature512)
	_, hasKeys := p.find(keys2048, keys4096)
	if p.info != nil && (word(p.info, infoFlags)&flagUpdatable == 0 || !hasSignature || !hasKeys) {
		p.image.Security.Signed, p.image.Security.Secure = false, false
	}
}

// noteUnprotected is for an image with no digest or signature, where nothing covers a section that has no CRC.
func (p *tocParser) noteUnprotected() {
	// Real images with this flag all have a digest or a signature, so it was lost, perhaps with the end of the ITOC.
	if word(p.info, infoFlags)&flagUpdatable != 0 {
		p.image.leaveUnchecked(Unprotected)
	}
	placeholders := []sectionType{signature256, signature512, hmacDigest, bootSignatures}
	for _, e := range p.entries {
		if !e.hasCRC() && !e.deviceData && e.data.size > 0 && !slices.Contains(placeholders, e.kind) {
			p.image.leaveUnchecked(Unprotected)
		}
	}
}
