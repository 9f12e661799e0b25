// The fabric as objects that refer to each other. page_data.go describes what is read here.

const isCable = thing => 'ends' in thing;
const isAlarm = ({ severity }) => severity === 'critical' || severity === 'warning';
const portName = end => end.port ? `${end.node.name} port ${end.port}` : end.node.name;
const lidOf = end => end.lid ?? end.node.lid; // a switch has one LID for all its ports
const portWithLID = end => lidOf(end) ? `${portName(end)} (LID ${lidOf(end)})` : portName(end);
const nameOf = (thing, nameEnd = portName) => isCable(thing) ? thing.ends.map(nameEnd).join(' - ') : thing.name;
const nodesOf = thing => isCable(thing) ? thing.ends.map(end => end.node) : [thing];
const neighbours = node => node.cableEnds.map(end => end.far.node);

function readFabric(data) {
  const fabric = { facts: [], nodes: [], cables: [], findings: [], notChecked: [], ignored: [], ...data };
  for (const node of fabric.nodes) Object.assign(node, { tier: node.tier ?? 0, cableEnds: [], findings: [] });
  for (const cable of fabric.cables) {
    cable.findings = [];
    cable.ends.forEach((end, i) => {
      Object.assign(end, { cable, node: fabric.nodes[end.node], far: cable.ends[1 - i] });
      end.node.cableEnds.push(end);
    });
    cable.inside = cable.ends.some(end => end.node.inside);
  }
  for (const node of fabric.nodes) node.cableEnds.sort((a, b) => (a.port ?? 0) - (b.port ?? 0));

  for (const finding of fabric.findings) {
    Object.assign(finding, fabric.advice[finding.advice]);
    finding.nodes = (finding.nodes ?? []).map(at => fabric.nodes[at]);
    finding.cables = (finding.cables ?? []).map(at => fabric.cables[at]);
    finding.things = [...finding.nodes, ...finding.cables];
    finding.places = finding.nodes.length > 0 ? finding.nodes : finding.cables; // what it is chiefly about
    for (const thing of finding.things) {
      thing.findings.push(finding);
      thing.severity ??= finding.severity; // the worst come first
    }
  }
  return fabric;
}

// groupBy keeps the order in which the groups first appear.
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const naturally = new Intl.Collator('en', { numeric: true }).compare; // leaf2 before leaf10
const byName = (a, b) => naturally(a.name, b.name);

