// Putting the page together, and choosing what the side panel shows.

const fabric = readFabric(JSON.parse(byId('data').textContent));
const actions = { reveal: things => map.reveal(things), visit, back };
let found = []; // by the search
let opener; // what had the keyboard's focus before the details did

function showPanel(name, content) {
  for (const panel of document.querySelectorAll('aside > section')) panel.hidden = panel.id !== name;
  if (content) {
    byId(name).replaceChildren(...content);
    byId(name).scrollTop = 0;
  }
}

function showDetails(thing) {
  if (byId('details').hidden) opener = document.activeElement;
  showPanel('details', detailsPanel(thing, actions));
  byId('details').focus();
}

function visit(thing) {
  showDetails(thing);
  map.reveal([thing]);
}

// choose leaves the map where it is, since the clicked item is already visible.
function choose(thing) {
  if (!thing) return back();
  showDetails(thing);
  map.highlight([thing]);
}

// back leaves the details for the list that they were opened from.
function back() {
  const fromDetails = !byId('details').hidden;
  showPanel(byId('search').value.trim() ? 'results' : 'findings');
  map.highlight(found);
  if (fromDetails) opener.focus();
}

function searchFor(text) {
  byId('search').value = text;
  found = text.trim() ? search(fabric.nodes, text.trim()) : [];
  showPanel('results', resultsPanel(found, actions));
  back();
}

function showNotChecked() {
  searchFor('');
  byId('not-checked').scrollIntoView();
}

byId('page').hidden = false;
byId('verdict').append(mark(fabric.status), ` ${fabric.status}: ${fabric.summary}\u2003`);
if (fabric.notChecked.length > 0) byId('verdict').append(link(`not checked: ${checkNames(fabric.notChecked)}`, showNotChecked));
byId('facts').append(fabric.facts.join(' · '));
showPanel('findings', findingsPanel(fabric, actions));
const map = new FabricMap(fabric, choose);
if (fabric.nodes.length === 0) byId('map').append(h('p', { id: 'no-map' }, 'No node was found, so there is no map.'));
byId('plain').remove(); // last, so that the text stays if anything above has failed

byId('search').oninput = event => searchFor(event.target.value);
byId('search').onkeydown = event => {
  if (event.key === 'Enter' && found.length > 0) visit(found[0]);
};
document.onkeydown = event => {
  if (event.key === 'Escape') {
    event.preventDefault();
    if (byId('details').hidden) searchFor('');
    else back();
  } else if (event.key === '/' && event.target !== byId('search')) {
    event.preventDefault();
    byId('search').focus();
    byId('search').select();
  }
};
