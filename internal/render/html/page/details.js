// All that is known of one node or one cable.

const KIND_NAMES = new Map([['ca', 'HCA'], ['switch', 'switch'], ['router', 'router']]);

function kindOf(node) {
  if (node.inside) return 'aggregation node, inside a switch';
  if (node.absent) return `${node.absent}; its position on the map is estimated`;
  const kind = KIND_NAMES.get(node.kind) ?? 'node';
  return node.tier > 0 ? `${kind}, tier ${node.tier}` : kind;
}

// addressesOf returns a switch's own address, or those of each port of any other node.
const addressesOf = (node, key) => [...new Set([node, ...node.cableEnds].map(holder => holder[key]).filter(Boolean))];

// errorsAt distinguishes counters that were not read from counters without errors.
const errorsAt = end => end.errors ? end.errors.join(', ') || 'no errors' : 'errors not read';

function detailsPanel(thing, actions) {
  return [
    link('← Back', actions.back, 'back'),
    h('h3', {}, nameOf(thing)),
    ...isCable(thing) ? cableDetails(thing, actions) : nodeDetails(thing, actions),
  ];
}

function nodeDetails(node, actions) {
  const findings = [...new Set([node, ...node.cableEnds.map(end => end.cable)].flatMap(thing => thing.findings))];
  findings.sort((a, b) => isAlarm(b) - isAlarm(a));
  const cabled = new Set(node.cableEnds.filter(end => !end.cable.absent).map(end => end.port)).size;
  return [
    definitions({
      type: kindOf(node),
      description: node.description,
      GUID: node.guid,
      'port GUID': addressesOf(node, 'guid').filter(guid => guid !== node.guid).join(', '),
      LID: addressesOf(node, 'lid').join(', '),
      SM: node.sm,
      ports: node.ports && `${cabled} of ${node.ports} linked`,
    }),
    findings.length > 0 && h('h2', {}, 'Findings'),
    ...kindsOf(findings, actions),
    h('h2', {}, 'Ports'),
    pagedList(node.cableEnds, end => portEntry(end, actions), 130),
  ].filter(Boolean);
}

function portEntry(end, actions) {
  const { cable, far } = end;
  const farErrors = far.errors?.length > 0 && `link partner: ${errorsAt(far)}`;
  return h('div', { className: 'port' },
    h('b', {}, String(end.port ?? '?')),
    link(portWithLID(far), () => actions.visit(far.node)),
    h('button', { className: 'faint', title: 'Show this cable', onclick: () => actions.visit(cable) },
      cable.severity && [mark(cable.severity), ' '],
      [cable.absent, cable.rate, end.state, errorsAt(end), farErrors].filter(Boolean).join(' · ')));
}

function cableDetails(cable, actions) {
  return [
    definitions({ link: cable.absent, rate: !cable.absent && (cable.rate ?? 'not read') }),
    ...cable.findings.map(finding => disclosure({
      className: 'kind',
      open: true,
      summary: [mark(finding.severity), finding.title, faint()],
      body: () => findingBody({ ...finding, places: [] }, actions),
    })),
    ...cable.ends.flatMap((end, i) => [
      h('h2', {}, i === 0 ? 'One end' : 'The other end'),
      definitions({
        port: link(portName(end), () => actions.visit(end.node)),
        GUID: end.node.guid,
        LID: String(lidOf(end) ?? ''),
        state: end.state ?? 'not read',
        counters: errorsAt(end),
      }),
    ]),
  ];
}

