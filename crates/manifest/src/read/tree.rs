//! One YAML document as a graph in which an alias is a link. Its expanded size and depth are
//! known before anything is copied, so an alias bomb is refused at once.

use std::{borrow::Cow, collections::HashMap};

use granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StructureStyle, Tag,
};
use serde_json::{Map, Value};

use super::{
    Cause, Error, MAX_ALIAS_BYTES, MAX_ALIAS_FACTOR, MAX_ALIAS_NODES, MAX_DEPTH, scalar::Scalar,
};

/// An amount of data: of one node with its aliases expanded, or of all a file's aliases.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    nodes: usize,
    bytes: usize,
}

impl Size {
    fn add(&mut self, other: Size) {
        self.nodes = self.nodes.saturating_add(other.nodes);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// An index into [`Tree::nodes`].
type Id = usize;

enum Content<'a> {
    Scalar(Scalar<'a>),
    /// A bare `<<`.
    MergeKey,
    Alias(Id),
    List(Vec<Id>),
    /// Keys and values in turn.
    Map(Vec<Id>),
}

struct Node<'a> {
    content: Content<'a>,
    line: usize,
    column: usize,
    size: Size,
    /// Levels of maps and lists, this one included.
    height: usize,
    /// Whether it is written in brackets.
    flow: bool,
}

impl Node<'_> {
    fn error(&self, cause: Cause) -> Error {
        Error {
            line: self.line,
            column: Some(self.column),
            cause,
        }
    }

    fn invalid(&self, why: impl Into<String>) -> Error {
        self.error(Cause::Yaml(why.into()))
    }
}

/// Why parsing stopped.
pub(super) struct Stop {
    pub(super) error: Error,
    /// The parser's own complaint and its byte offset.
    pub(super) syntax: Option<(Box<ErrorKind>, usize)>,
    /// Whether a `[` or `{` is open.
    pub(super) in_flow: bool,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self {
            error,
            syntax: None,
            in_flow: false,
        }
    }
}

/// The root is the last node, since a node is stored when it ends.
pub(super) struct Tree<'a> {
    nodes: Vec<Node<'a>>,
}

impl<'a> Tree<'a> {
    /// Parses the first node of `text`, which starts on `first_line`, and adds what its aliases
    /// expand to to `aliased`. Like kubectl, it does not look at what follows that node.
    pub(super) fn parse(
        text: &'a str,
        first_line: usize,
        aliased: &mut Size,
    ) -> Result<Option<Self>, Stop> {
        let options = granit_parser::options! {
            emit_comments: false,
            bom_inside_document_as_content: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
        };
        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Vec<(Node, usize)> = Vec::new();
        let earlier = aliased.nodes;
        let mut anchors = HashMap::new();
        for event in Parser::new_from_str_with_options(text, options) {
            let (event, span) = event.map_err(|error| Stop {
                error: syntax_error(&error, first_line),
                syntax: Some(error.kind().clone().into()).zip(error.marker().byte_offset()),
                in_flow: open.last().is_some_and(|(node, _)| node.flow),
            })?;
            let (line, column) = position(&span.start, first_line);
            let mut node = Node {
                content: Content::MergeKey,
                line,
                column,
                size: Size { nodes: 1, bytes: 0 },
                height: 0,
                flow: false,
            };
            let mut anchor = event.anchor_id().unwrap_or_default();
            let opens = matches!(
                event,
                Event::SequenceStart { .. } | Event::MappingStart { .. }
            );
            match event {
                Event::Scalar {
                    value, style, tag, ..
                } => {
                    node.size.bytes = value.len();
                    node.content =
                        scalar(value, style, tag.as_deref()).map_err(|why| node.invalid(why))?;
                }
                Event::Alias { anchor_id, .. } => {
                    let target: Id = *anchors
                        .get(&anchor_id)
                        .ok_or_else(|| node.invalid("an alias is inside its own anchor"))?;
                    node.content = Content::Alias(target);
                    (node.size, node.height) = (nodes[target].size, nodes[target].height);
                    aliased.add(node.size);
                    let written = nodes.len() + open.len() + 10;
                    if aliased.nodes - earlier > written * MAX_ALIAS_FACTOR
                        || aliased.nodes > MAX_ALIAS_NODES
                        || aliased.bytes > MAX_ALIAS_BYTES
                    {
                        return Err(node.error(Cause::TooManyAliases).into());
                    }
                }
                Event::SequenceStart { style, .. } => {
                    node.flow = matches!(style, StructureStyle::Flow);
                    (node.content, node.height) = (Content::List(Vec::new()), 1);
                }
                Event::MappingStart { style, .. } => {
                    node.flow = matches!(style, StructureStyle::Flow);
                    (node.content, node.height) = (Content::Map(Vec::new()), 1);
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match open.pop() {
                    Some(ended) => (node, anchor) = ended,
                    None => continue,
                },
                _ => continue,
            }
            if open.len() + node.height > MAX_DEPTH {
                return Err(node.error(Cause::TooDeep).into());
            }
            if opens {
                open.push((node, anchor));
                continue;
            }
            let id = nodes.len();
            if anchor != 0 {
                anchors.insert(anchor, id);
            }
            let Some((parent, _)) = open.last_mut() else {
                nodes.push(node);
                return Ok(Some(Self { nodes }));
            };
            parent.size.add(node.size);
            parent.height = parent.height.max(node.height + 1);
            if let Content::List(children) | Content::Map(children) = &mut parent.content {
                children.push(id);
            }
            nodes.push(node);
        }
        Ok(None)
    }

    /// The same tree with each string rewritten, and so free of the text that it was parsed from.
    pub(super) fn map_text(self, rewrite: impl Fn(&str) -> String) -> Tree<'static> {
        let nodes = self.nodes.into_iter().map(|node| Node {
            content: match node.content {
                Content::Scalar(scalar) => Content::Scalar(scalar.map_text(&rewrite)),
                Content::MergeKey => Content::MergeKey,
                Content::Alias(target) => Content::Alias(target),
                Content::List(items) => Content::List(items),
                Content::Map(entries) => Content::Map(entries),
            },
            line: node.line,
            column: node.column,
            size: node.size,
            height: node.height,
            flow: node.flow,
        });
        Tree {
            nodes: nodes.collect(),
        }
    }

    fn root(&self) -> Id {
        self.nodes.len() - 1
    }

    /// The node itself, or the one that it is an alias of.
    fn target(&self, id: Id) -> &Node<'a> {
        match self.nodes[id].content {
            Content::Alias(target) => &self.nodes[target],
            _ => &self.nodes[id],
        }
    }

    pub(super) fn to_value(&self) -> Result<Value, Error> {
        self.value(self.root())
    }

    fn value(&self, id: Id) -> Result<Value, Error> {
        let node = &self.nodes[id];
        match &node.content {
            Content::Scalar(scalar) => scalar.to_value().map_err(|why| node.invalid(why)),
            Content::MergeKey => Ok("<<".into()),
            Content::Alias(target) => self.value(*target),
            Content::List(items) => items.iter().map(|item| self.value(*item)).collect(),
            Content::Map(entries) => {
                let mut map = Map::new();
                self.fill(&mut map, entries)?;
                Ok(map.into())
            }
        }
    }

    /// Later entries replace earlier ones, merged or not; within a list of merges the first wins.
    fn fill(&self, map: &mut Map<String, Value>, entries: &[Id]) -> Result<(), Error> {
        for [key, value] in entries.as_chunks().0 {
            if !matches!(self.nodes[*key].content, Content::MergeKey) {
                map.insert(self.key(*key)?, self.value(*value)?);
                continue;
            }
            let sources = match &self.nodes[*value].content {
                Content::List(sources) => sources,
                _ => std::slice::from_ref(value),
            };
            for source in sources.iter().rev() {
                let Content::Map(entries) = &self.target(*source).content else {
                    return Err(self.nodes[*source].invalid("`<<` needs a map or a list of maps"));
                };
                self.fill(map, entries)?;
            }
        }
        Ok(())
    }

    fn key(&self, id: Id) -> Result<String, Error> {
        match &self.target(id).content {
            Content::Scalar(scalar) => scalar.to_key(),
            Content::MergeKey => Ok("<<".into()),
            _ => Err("a key is a map or a list, as in a template's unfilled `{{ ... }}`"),
        }
        .map_err(|why| self.nodes[id].invalid(why))
    }

    /// The line of the deepest part of `path` that is written out, and whether that is all of it.
    /// A list item's step is its index.
    pub(super) fn line_of(&self, path: &[impl AsRef<str>]) -> (usize, bool) {
        let mut id = self.root();
        let mut line = self.nodes[id].line;
        for step in path {
            let Some((start, child)) = self.child(id, step.as_ref()) else {
                return (line, false);
            };
            (line, id) = (self.nodes[start].line, child);
        }
        (line, true)
    }

    /// The node that starts an entry, and the entry's value.
    fn child(&self, id: Id, step: &str) -> Option<(Id, Id)> {
        match &self.target(id).content {
            Content::List(items) => {
                let item = *items.get(step.parse::<usize>().ok()?)?;
                Some((item, item))
            }
            Content::Map(entries) => entries
                .as_chunks()
                .0
                .iter()
                .rfind(|[key, _]| self.key(*key).is_ok_and(|key| key == step))
                .map(|[key, value]| (*key, *value)),
            _ => None,
        }
    }
}

fn scalar<'a>(
    text: Cow<'a, str>,
    style: ScalarStyle,
    tag: Option<&Tag>,
) -> Result<Content<'a>, String> {
    let plain = matches!(style, ScalarStyle::Plain { .. });
    let Some(tag) = tag else {
        return Ok(match plain {
            true if text == "<<" => Content::MergeKey,
            true => Content::Scalar(Scalar::plain(text)),
            false => Content::Scalar(Scalar::Text(text)),
        });
    };
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:");
    match name.as_deref().unwrap_or_default() {
        name if text == "<<" && (name == "merge" || tag.original() == "!") => Ok(Content::MergeKey),
        name => Scalar::tagged(name, text).map(Content::Scalar),
    }
}

fn position(marker: &Marker, first_line: usize) -> (usize, usize) {
    (
        first_line + marker.line().saturating_sub(1),
        marker.col() + 1,
    )
}

fn syntax_error(error: &ScanError, first_line: usize) -> Error {
    let (line, column) = position(error.marker(), first_line);
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => Cause::TooDeep,
        // The parser's own wording quotes the character.
        ErrorKind::UnexpectedCharacter { .. } => {
            Cause::Yaml("this character is not allowed here; put the value in quotes".into())
        }
        kind => Cause::Yaml(kind.to_string()),
    };
    Error {
        line,
        column: Some(column),
        cause,
    }
}
