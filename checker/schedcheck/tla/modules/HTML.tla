---- MODULE HTML ----
\* A spec that draws pages loads. A page is only ever written to a file, so none is built.
LOCAL INSTANCE TLC

LOCAL Page == Assert(FALSE, "To compute a page, give the module HTML with --lib.")
HTMLFill(a, b) == Page
HTMLDocument(a, b, c) == Page
HTMLClass(a, b) == Page
HTMLAttribute(a, b) == Page
HTMLDefaultStyle == Page
HTMLStyleSheet(a) == Page
HTMLScriptFile(a) == Page
HTMLScript(a) == Page
HTMLLink(a, b) == Page
HTMLHeader(a, b, c) == Page
HTMLBody(a) == Page
HTMLFrame(a, b) == Page
HTMLGridContainer(a, b, c) == Page
HTMLBox(a, b, c, d) == Page
HTMLCircle(a, b, c, d) == Page
HTMLText(a, b) == Page
HTMLSVG(a, b, c, d) == Page
HTMLSize(a, b) == Page
HTMLNewLine == Page
HTMLFlexCenterAttributes == Page
HTMLJSLineElems(a, b) == Page
HTMLJSLine(a, b, c, d) == Page
HTMLJSLineDash(a, b, c, d) == Page
HTMLJSKeyListener(a) == Page
HTMLJSNavigationKey(a, b) == Page
====
