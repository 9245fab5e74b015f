---- MODULE SVG ----
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE TLC
LOCAL INSTANCE SchedcheckJava

SVGElem(tag, attributes, inside, text) == [name |-> tag, attrs |-> attributes, children |-> inside, innerText |-> text]
LOCAL Shape(tag, numbers, attributes, text) ==
  SVGElem(tag, [key \in DOMAIN numbers |-> ToString(numbers[key])] @@ attributes, <<>>, text)

Line(x1, y1, x2, y2, attributes) == Shape("line", [x1 |-> x1, y1 |-> y1, x2 |-> x2, y2 |-> y2], attributes, "")
Circle(x, y, r, attributes) == Shape("circle", [cx |-> x, cy |-> y, r |-> r], attributes, "")
Rect(x, y, w, h, attributes) == Shape("rect", [x |-> x, y |-> y, width |-> w, height |-> h], attributes, "")
Text(x, y, text, attributes) == Shape("text", [x |-> x, y |-> y], attributes, text)
Image(x, y, w, h, link, attributes) == [Rect(x, y, w, h, "xlink:href" :> link @@ attributes) EXCEPT !.name = "image"]
Group(inside, attributes) == SVGElem("g", attributes, inside, "")
Svg(inside, attributes) == SVGElem("svg", attributes, inside, "")
SVGDoc(inside, x, y, w, h, attributes) ==
  LET box == ToString(x) \o " " \o ToString(y) \o " " \o ToString(w) \o " " \o ToString(h)
      spaces == "xmlns" :> "http://www.w3.org/2000/svg" @@ "xmlns:xlink" :> "http://www.w3.org/1999/xlink"
  IN Svg(<<inside>>, spaces @@ "viewBox" :> box @@ attributes)

SVGElemToString(element) == InJava("SVGElemToString")
NodeOfRingNetwork(x, y, r, n, count) == InJava("NodeOfRingNetwork")
NodesOfDirectedMultiGraph(nodes, edges, options) == InJava("NodesOfDirectedMultiGraph")
PointOnLine(from, to, parts) == InJava("PointOnLine")

\* Nothing is written.
SVGSerialize(picture, prefix, frame) == [exitValue |-> 0, stdout |-> "", stderr |-> ""]
====
