// Drawing the map. What is healthy stays grey, so that only faults have colour.

const LINE_WIDTHS = { note: 1.5, warning: 3, critical: 4.5 };
const NARROWEST_LABELLED = 34;
const NARROWEST_NAMED = 70; // below which a node in focus gets a callout, unless its whole name fits
const MANY_CABLES = 40; // beyond which marked ones are drawn thinner
const ROW_NAMES = ['HCAs', 'leaves', 'spines', 'cores'];

// lineOpacity is the opacity at which so many lines still show a pattern.
const lineOpacity = lines => 1.6 / lines ** 0.45;

class Painter {
  constructor(canvas, fabric, view) {
    Object.assign(this, { canvas, view, pen: canvas.getContext('2d') });
    const cables = fabric.cables.filter(cable => !cable.inside);
    // One line stands for all the cables between two nodes.
    const pairs = groupBy(cables.filter(cable => !cable.absent), cable => cable.ends[0].node.guid + cable.ends[1].node.guid);
    this.strands = groupBy([...pairs.values()].map(([first]) => first), cable => Math.min(...cable.ends.map(end => end.node.tier)));
    this.flagged = cables.filter(cable => cable.severity || cable.absent);
    this.labeller = new Labeller(fabric.nodes, text => this.pen.measureText(text).width);
  }

  // paint takes the rows, what is pinned and in focus, and a function for the severity to show.
  paint(scene) {
    const { canvas, view, pen } = this;
    canvas.width = view.width * devicePixelRatio;
    canvas.height = view.height * devicePixelRatio;
    const style = getComputedStyle(canvas), colours = {};
    this.colour = name => colours[name] ??= style.getPropertyValue(`--${name}`);
    Object.assign(pen, { font: `11px ${style.fontFamily}`, textBaseline: 'middle', textAlign: 'center', lineJoin: 'round' });
    pen.scale(devicePixelRatio, devicePixelRatio);

    this.healthyCables(scene.focus);
    this.lines(scene.focus.cables, 'focus', scene.focus.cables.length > MANY_CABLES ? 1 : 1.5);
    this.flaggedCables(scene, ['note', undefined]);
    for (const row of scene.rows) for (const node of row.nodes) this.node(node, scene);
    this.flaggedCables(scene, ['warning', 'critical']);
    this.gutter(scene.rows);
    if (view.zoom > 1) this.overview(scene.pinned);
    this.callouts(scene.focus.named);
  }

  healthyCables(focus) {
    const { pen } = this;
    for (const [tier, cables] of this.strands) {
      const inSight = cables.filter(cable => this.endsInSight(cable));
      const alpha = tier === 0 ? Math.min(0.5, 60 / inSight.length + 0.04) : Math.min(0.55, lineOpacity(inSight.length));
      pen.globalAlpha = focus.nodes.size > 0 ? alpha * 0.75 : alpha;
      this.lines(inSight, 'cable', 1 / devicePixelRatio); // lines of one device pixel are by far the quickest
    }
    pen.globalAlpha = 1;
  }

  // Cables that only cross the view would only clutter it.
  endsInSight(cable) { return cable.ends.some(end => this.view.shows(this.view.x(end.node), View.WIDEST_BOX)); }

  flaggedCables({ severityOf, focus }, severities) {
    for (const severity of severities) {
      const cables = this.flagged.filter(cable => severityOf(cable) === severity && (isAlarm(cable) || (severity || cable.absent) && this.endsInSight(cable)));
      const width = cables.length > MANY_CABLES ? 1 : LINE_WIDTHS[severity] ?? 1;
      this.pen.globalAlpha = severity === 'note' && cables.length > MANY_CABLES ? 2 * lineOpacity(cables.length) : 1;
      this.lines(cables.filter(cable => !cable.absent), severity, width);
      this.pen.setLineDash([6, 5]);
      const toAbsentNode = cable => cable.ends.some(end => end.node.absent);
      this.lines(cables.filter(cable => cable.absent && !toAbsentNode(cable)), severity ?? 'faint', width);
      this.lines(cables.filter(toAbsentNode), severity ?? 'faint', width / 2); // emphasise the node, not its cables
      this.pen.setLineDash([]);
      this.pen.globalAlpha = 1;
      if (cables.includes(focus.cable) && !focus.cable.absent) this.lines([focus.cable], severity, 6);
    }
  }

  lines(cables, colour, lineWidth) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: this.colour(colour), lineWidth });
    for (const cable of cables) {
      pen.beginPath();
      for (const [x, y] of this.view.route(cable)) pen.lineTo(x, y);
      pen.stroke();
    }
  }

  node(node, { severityOf, focus }) {
    const { pen, view } = this;
    const x = view.x(node), width = view.boxWidth(node);
    if (!view.shows(x, width)) return;
    const box = [x - width / 2, node.y - node.height / 2, width, node.height];
    const severity = severityOf(node), focused = focus.nodes.has(node), labelled = width >= NARROWEST_LABELLED;
    const fill = node.absent ? 'paper' : severity ?? (focused ? 'focus' : node.tier > 0 ? 'switch' : 'host');

    pen.fillStyle = this.colour(fill);
    pen.beginPath();
    if (labelled) pen.roundRect(...box, node.kind === 'router' ? node.height : 3);
    else pen.rect(...box);
    pen.fill();
    const outline = outlineOf(node, severity, focused);
    if (outline) {
      Object.assign(pen, { strokeStyle: this.colour(outline), lineWidth: outline === 'faint' ? 1 : 2 });
      pen.setLineDash(node.absent ? [4, 3] : []);
      pen.stroke();
      pen.setLineDash([]);
    }
    if (labelled) {
      pen.fillStyle = this.colour(fill === 'host' || fill === 'paper' ? 'ink' : 'paper');
      pen.fillText(this.labeller.fit(node, width - 4), x, node.y + 0.5);
    }
  }

  // callouts name the nodes in focus whose boxes are too small for that. Each is below its row, where it covers no other node.
  callouts(nodes) {
    const HEIGHT = 16, PADDING = 6;
    const { pen, view } = this, least = View.GUTTER - View.MARGIN / 2 + 2;
    const sharesRow = nodes.length === 2 && nodes[0].tier === nodes[1].tier, share = (view.width - least) / (sharesRow ? 2 : 1);
    for (const [i, node] of nodes.toSorted((a, b) => a.x - b.x).entries()) {
      const x = view.x(node), half = view.boxWidth(node) / 2;
      const fits = 2 * half >= NARROWEST_NAMED || 2 * half >= NARROWEST_LABELLED && pen.measureText(labelOf(node)).width <= 2 * half - 4;
      if (!view.shows(x) || fits || node.inside) continue;
      const text = this.labeller.fit(node, Math.min(320, share - 3 * PADDING)), width = pen.measureText(text).width + 2 * PADDING;
      const from = least + (sharesRow ? i * share : 0), top = (node.columnBottom ?? node.y + node.height / 2) + 6;
      const left = clamp(x - width / 2, from, from + share - width - 2);
      this.pointer(node, top, left + width / 2);
      pen.beginPath();
      pen.roundRect(left, top, width, HEIGHT, 4);
      pen.fill();
      pen.fillStyle = this.colour('paper');
      pen.fillText(text, left + width / 2, top + HEIGHT / 2 + 0.5);
    }
  }

  // pointer joins a node to its callout: a wedge below a switch, or a line down the side of a host's column.
  pointer(node, top, calloutX) {
    const { pen, view } = this, x = view.x(node), edge = x + view.boxWidth(node) / 2;
    const corners = node.tier > 0 ? [[x - 5, top], [x, node.y + node.height / 2], [x + 5, top]] : [[edge, node.y], [edge + 2, node.y], [edge + 2, top + 1]];
    Object.assign(pen, { strokeStyle: this.colour('focus'), fillStyle: this.colour('focus'), lineWidth: 2 });
    pen.beginPath();
    for (const corner of corners) pen.lineTo(...corner);
    if (node.tier > 0) pen.fill();
    pen.lineTo(calloutX, top + 1);
    pen.stroke();
  }

  // gutter names the rows, and counts what was found in each.
  gutter(rows) {
    const { pen, view } = this;
    const width = View.GUTTER - View.MARGIN / 2;
    pen.fillStyle = this.colour('panel');
    pen.fillRect(0, 0, width, view.height);
    pen.fillStyle = this.colour('faint');
    for (const row of rows) {
      pen.fillText(ROW_NAMES[row.tier] ?? `tier ${row.tier}`, width / 2, row.y - 6);
      pen.fillText(figure(row.nodes.filter(node => !node.absent).length), width / 2, row.y + 7);
    }
  }

  // overview is a strip for the whole map, with the part in sight and a tick for each alarm.
  overview(alarmed) {
    const { pen, view } = this;
    const bar = (colour, left, width, height) => {
      pen.fillStyle = this.colour(colour);
      pen.fillRect(View.GUTTER + left * view.span, view.height - 9 - height / 2, Math.max(width * view.span, 3), height);
    };
    bar('rule', 0, 1, 2);
    bar('faint', view.left, 1 / view.zoom, 6);
    for (const thing of alarmed.toReversed()) bar(thing.severity, nodesOf(thing).at(-1).x, 0, 10);
  }
}

// outlineOf gives a host the colour of its cable's alarm, since a column's cables lie on top of each other.
function outlineOf(node, severity, focused) {
  if (node.absent) return severity ?? (focused ? 'focus' : 'faint');
  if (severity) return focused && 'focus';
  return node.tier === 0 && node.cableEnds.find(end => isAlarm(end.cable))?.cable.severity;
}

