package schedcheck;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.*;
import tla2sany.drivers.SANY;
import tla2sany.modanalyzer.SpecObj;
import tla2sany.semantic.*;
import tla2sany.st.Location;
import util.SimpleFilenameToStream;
import util.ToolIO;

/** Parses a spec with SANY, and exports its graph in the form that `parsed.py` reads. */
final class Sany implements ASTConstants {
    /** An expression is nested too deeply. */
    private static final class TooDeep extends RuntimeException {
        private static final long serialVersionUID = 1;
        final transient SemanticNode node;

        TooDeep(SemanticNode node) { this.node = node; }
    }

    // The keys of these three are SANY's numbers for its nodes.
    private final Map<Integer, Map<String, Object>> symbols = new LinkedHashMap<>();
    private final Map<Integer, Object> bodies = new LinkedHashMap<>();
    private final Map<Integer, List<String>> literals = new TreeMap<>();
    private final Deque<SymbolNode> undefined = new ArrayDeque<>();
    private int depthLeft;

    private Sany(int mostDepth) { depthLeft = mostDepth; }

    /** Returns the tree of the module in the working folder, or SANY's complaints about it. */
    static Map<String, Object> export(String root, int mostDepth) {
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        ToolIO.out = ToolIO.err = new PrintStream(log, true, StandardCharsets.UTF_8);
        SpecObj spec = new SpecObj(root, new SimpleFilenameToStream());
        int status;
        try {
            status = SANY.frontEndMain(spec, root, ToolIO.out);
        } catch (StackOverflowError error) {
            return Json.object("too_deep", List.of(root, 1));
        } catch (Throwable error) { // The log says why. Its lexer throws errors, not exceptions.
            status = 1;
        }
        // The status is 0 after a semantic error.
        if (status != 0 || spec.parseErrors.isFailure() || spec.semanticErrors.isFailure()) {
            return Json.object("failure", log.toString(StandardCharsets.UTF_8));
        }
        try {
            return new Sany(mostDepth).spec(spec.getExternalModuleTable());
        } catch (TooDeep error) {
            return Json.object("too_deep", span(error.node));
        }
    }

    private Map<String, Object> spec(ExternalModuleTable table) {
        ModuleNode root = table.getRootModule();
        Map<String, Object> tree = Json.object("variables", each(root.getVariableDecls()));
        tree.put("constants", each(root.getConstantDecls()));
        Map<String, Object> scopes = Json.object();
        for (ModuleNode module : table.getModuleNodes()) {
            scopes.put(module.getName().toString(), scope(module));
        }
        tree.put("scopes", scopes);
        List<Object> assumptions = new ArrayList<>();
        for (AssumeNode assumption : root.getAssumptions()) {
            assumptions.add(expression(assumption.getAssume()));
        }
        tree.put("assumptions", assumptions);
        while (!undefined.isEmpty()) {
            define(undefined.pop());
        }
        tree.put("symbols", symbols);
        tree.put("bodies", bodies);
        tree.put("literals", new LinkedHashSet<>(literals.values()));
        return tree;
    }

    private Map<String, Object> scope(ModuleNode module) {
        List<SymbolNode> definitions = new ArrayList<>(Arrays.asList(module.getOpDefs()));
        definitions.addAll(Arrays.asList(module.getThmOrAssDefs()));
        Map<String, Object> scope = Json.object();
        for (SymbolNode definition : definitions) {
            scope.put(definition.getName().toString(), symbol(definition));
        }
        return scope;
    }

    private List<Integer> each(SymbolNode[] nodes) {
        List<Integer> numbers = new ArrayList<>();
        for (SymbolNode node : nodes == null ? new SymbolNode[0] : nodes) {
            numbers.add(symbol(node));
        }
        return numbers;
    }

    private int symbol(SymbolNode node) {
        if (!symbols.containsKey(node.getUid())) {
            String kind = switch (node.getKind()) {
                case BuiltInKind -> "builtin";
                case ConstantDeclKind -> "constant";
                case VariableDeclKind -> "variable";
                case FormalParamKind -> "parameter";
                default -> "definition";
            };
            symbols.put(node.getUid(), Json.object("kind", kind, "name", node.getName().toString(),
                                                   "arity", node.getArity(), "at", span(node)));
            undefined.push(node);
        }
        return node.getUid();
    }

    private void define(SymbolNode node) {
        if (node.getKind() == UserDefinedOpKind && node instanceof OpDefNode operator) {
            define(node, operator.getParams(), operator.getBody(), operator.getInRecursive());
        } else if (node instanceof ThmOrAssumpDefNode fact &&
                   fact.getKind() == ThmOrAssumpDefKind) {
            define(node, fact.getParams(), fact.getBody(), false);
        }
    }

    private void define(SymbolNode node, SymbolNode[] parameters, LevelNode body,
                        boolean isRecursive) {
        if (body != null) {
            symbols.get(node.getUid())
                .putAll(Json.object("parameters", each(parameters), "body", body(body), "recursive",
                                    isRecursive));
        }
    }

    /** A body is exported once, since instances share it with their original. */
    private int body(LevelNode node) {
        if (!bodies.containsKey(node.getUid())) {
            bodies.put(node.getUid(), expression(node));
        }
        return node.getUid();
    }

    private Map<String, Object> expression(SemanticNode node) {
        if (node instanceof LabelNode label) {
            return expression(label.getBody());
        }
        if (--depthLeft < 0) {
            throw new TooDeep(node);
        }
        Map<String, Object> content = content(node);
        depthLeft++;
        content.put("at", span(node));
        return content;
    }

    private Map<String, Object> content(SemanticNode node) {
        if (node instanceof OpApplNode application) {
            return application(application);
        }
        if (node instanceof NumeralNode numeral) {
            Object value = numeral.useVal() ? numeral.val() : numeral.bigVal();
            return Json.object("op", "literal", "value", value);
        }
        if (node instanceof StringNode string) {
            String text = string.getRep().toString();
            literals.put(node.getUid(), List.of((String)span(node).get(0), text));
            return Json.object("op", "literal", "value", text);
        }
        if (node instanceof AtNode) {
            return Json.object("op", "@");
        }
        if (node instanceof OpArgNode argument) {
            return Json.object("op", "operator", "symbol", symbol(argument.getOp()));
        }
        if (node instanceof LetInNode let) {
            return let(let);
        }
        if (node instanceof SubstInNode instance) {
            return substitution(instance.getSubsts(), instance.getBody());
        }
        if (node instanceof APSubstInNode instance) {
            return substitution(instance.getSubsts(), instance.getBody());
        }
        String what = node instanceof DecimalNode ? "a real number" : "ASSUME ... PROVE";
        return Json.object("op", "unsupported", "value", what);
    }

    private Map<String, Object> let(LetInNode node) {
        Object body = expression(node.getBody());
        List<Integer> defined = new ArrayList<>();
        for (OpDefNode definition : node.getLets()) {
            if (definition.getKind() == UserDefinedOpKind) {
                defined.add(symbol(definition));
            }
        }
        return Json.object("op", "let", "symbols", defined, "args", List.of(body));
    }

    private Map<String, Object> substitution(Subst[] substitutions, LevelNode body) {
        List<Object> replaced = new ArrayList<>(), replacements = new ArrayList<>();
        for (Subst substitution : substitutions) {
            replaced.add(symbol(substitution.getOp()));
            replacements.add(expression(substitution.getExpr()));
        }
        return Json.object("op", "substitute", "symbols", replaced, "args", replacements, "body",
                           body(body));
    }

    private Map<String, Object> application(OpApplNode node) {
        List<Object> arguments = new ArrayList<>();
        Map<String, Object> content =
            Json.object("op", "apply", "symbol", symbol(node.getOperator()), "args", arguments);
        for (SemanticNode argument : node.getArgs()) {
            if (argument != null) { // The guard of OTHER is null.
                arguments.add(expression(argument));
            }
        }
        List<Integer> unbounded = each(node.getUnbdedQuantSymbols());
        if (!unbounded.isEmpty()) {
            content.put("symbols", unbounded);
        }
        FormalParamNode[][] groups = node.getBdedQuantSymbolLists();
        if (groups != null && groups.length > 0) {
            List<Object> bounds = new ArrayList<>();
            for (int index = 0; index < groups.length; index++) {
                bounds.add(List.of(each(groups[index]), node.isBdedQuantATuple()[index],
                                   expression(node.getBdedQuantBounds()[index])));
            }
            content.put("bounds", bounds);
        }
        return content;
    }

    private static List<Object> span(SemanticNode node) {
        Location at = node.getLocation();
        if (at == null) {
            return List.of("", 0, 0, 0, 0);
        }
        return List.of(String.valueOf(at.source()), at.beginLine(), at.beginColumn(), at.endLine(),
                       at.endColumn());
    }
}
