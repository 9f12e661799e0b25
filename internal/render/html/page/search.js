// Finding nodes by name, GUID or LID.

// search puts exact matches first. A GUID may be given in part, and with colons.
function search(nodes, query) {
  const words = query.toLowerCase().split(/\s+/);
  const phrase = words.join(' ');
  const lid = Number(/^(?:lid )?(\d+|0x[\da-f]{1,4})$/.exec(phrase)?.[1]);
  const digits = /^(?:0x)?([\da-f]{4,16})$/.exec(phrase.replaceAll(':', ''))?.[1];

  const exact = [], partial = [];
  for (const node of nodes) {
    const names = `${node.name} ${node.description ?? ''}`.toLowerCase();
    if (`${labelOf(node).toLowerCase()} `.startsWith(`${phrase} `) || lid && addressesOf(node, 'lid').includes(lid)) {
      exact.push(node);
    } else if (words.every(word => names.includes(word)) || digits && addressesOf(node, 'guid').some(guid => guid.includes(digits))) {
      partial.push(node);
    }
  }
  return [...exact.sort(byName), ...partial.sort(byName)];
}

function resultsPanel(found, actions) {
  const entry = node => {
    const lids = addressesOf(node, 'lid');
    return h('button', { onclick: () => actions.visit(node) },
      node.severity && [mark(node.severity), ' '],
      h('span', { className: 'link' }, node.name),
      faint([kindOf(node), node.guid, lids.length > 0 && `LID ${lids.join(', ')}`].filter(Boolean).join(' · ')));
  };
  return [h('h2', { role: 'status' }, count(found.length, 'node')), pagedList(found, entry)];
}

