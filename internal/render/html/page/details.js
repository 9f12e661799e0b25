// All that is known of one node or one cable.

const KIND_NAMES = new Map([['ca', 'adapter'], ['switch', 'switch'], ['router', 'router']]);

function kindOf(node) {
  if (node.inside) return 'aggregation node, inside a switch';
  if (node.absent) return `${node.absent}; its place on the map is a guess`;
  const kind = KIND_NAMES.get(node.kind) ?? 'node';
  return node.tier > 0 ? `${kind}, tier ${node.tier}` : kind;
}

// addressesOf takes a switch's own, and those of each port of any other node.
const addressesOf = (node, key) => [...new Set([node, ...node.sockets].map(holder => holder[key]).filter(Boolean))];

// errorsAt never lets counters that were not read pass for clean ones.
const errorsAt = end => end.errors ? end.errors.join(', ') || 'no errors' : 'errors not read';

function detailsPanel(thing, actions) {
  return [
    link('← Back', actions.back, 'back'),
    h('h3', {}, nameOf(thing)),
    ...isCable(thing) ? cableDetails(thing, actions) : nodeDetails(thing, actions),
  ];
}

function nodeDetails(node, actions) {
  const findings = [...new Set([node, ...node.sockets.map(end => end.cable)].flatMap(thing => thing.findings))];
  findings.sort((a, b) => isAlarm(b) - isAlarm(a));
  const cabled = new Set(node.sockets.filter(end => !end.cable.absent).map(end => end.port)).size;
  return [
    definitions({
      type: kindOf(node),
      description: node.description,
      GUID: node.guid,
      'port GUID': addressesOf(node, 'guid').filter(guid => guid !== node.guid).join(', '),
      LID: addressesOf(node, 'lid').join(', '),
      manager: node.manager,
      ports: node.ports && `${cabled} of ${node.ports} linked`,
    }),
    findings.length > 0 && h('h2', {}, 'Findings'),
    ...kindsOf(findings, actions),
    h('h2', {}, 'Ports'),
    pagedList(node.sockets, end => portEntry(end, actions), 130),
  ].filter(Boolean);
}

function portEntry(end, actions) {
  const { cable, far } = end;
  const farErrors = far.errors?.length > 0 && `far end: ${errorsAt(far)}`;
  return h('div', { className: 'port' },
    h('b', {}, String(end.port ?? '?')),
    link(portName(far), () => actions.visit(far.node)),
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
        LID: String(end.lid ?? end.node.lid ?? ''),
        state: end.state ?? 'not read',
        counters: errorsAt(end),
      }),
    ]),
  ];
}

