//! The columns of the placements' sources. No frame reads them.
//!
//! They lie in pages of consecutive rows. A GUID leads to its placement's [`Origin`], and that to the page.

use std::borrow::Cow;
use std::collections::HashMap;

use rkyv::{Archive, Serialize};

use crate::blob::Blob;
use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileKind, FileRef, Origin, Settings};

/// The pages that an [`Attributes`] keeps open.
const CACHE_BYTES: u64 = 256 << 20;

/// The value of one column in one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// The column.
    pub name: Cow<'a, str>,
    /// The value.
    pub text: Cow<'a, str>,
    /// The text is JSON: a number, a truth value, a list or an object.
    pub is_literal: bool,
}

impl<'a> Attribute<'a> {
    /// One whose value is text.
    pub fn text(name: &'a str, text: Cow<'a, str>) -> Self {
        Self { name: name.into(), text, is_literal: false }
    }

    /// One whose value is JSON.
    pub fn literal(name: &'a str, text: Cow<'a, str>) -> Self {
        Self { name: name.into(), text, is_literal: true }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Attribute<'static> {
        Attribute {
            name: self.name.into_owned().into(),
            text: self.text.into_owned().into(),
            is_literal: self.is_literal,
        }
    }
}

#[derive(Archive, Serialize)]
struct PageFile<'a> {
    names: Vec<String>,
    /// Pairs of `u32`, in order: a row, and the end of its values.
    rows: Blob<'a>,
    /// Pairs of `u32`: twice the index of a name, plus 1 for a literal; and the end of the value's text.
    values: Blob<'a>,
    text: Blob<'a>,
}

/// The attributes of some rows of one source.
#[derive(Clone, Debug, Default)]
pub struct AttributePage {
    names: Vec<String>,
    rows: Vec<[u32; 2]>,
    values: Vec<[u32; 2]>,
    text: String,
}

impl AttributePage {
    /// Adds a row, whose number is above all the others.
    pub fn push(&mut self, row: u32, attributes: &[Attribute]) {
        for (position, attribute) in attributes.iter().enumerate() {
            // Rows mostly list the same columns in the same order.
            let same = self.names.get(position).is_some_and(|name| *name == attribute.name).then_some(position);
            let name =
                same.or_else(|| self.names.iter().position(|name| *name == attribute.name)).unwrap_or_else(|| {
                    self.names.push(attribute.name.to_string());
                    self.names.len() - 1
                });
            self.text += &attribute.text;
            self.values.push([name as u32 * 2 + u32::from(attribute.is_literal), self.text.len() as u32]);
        }
        self.rows.push([row, self.values.len() as u32]);
    }

    /// The number of its first row; `None` if it is empty.
    pub fn first_row(&self) -> Option<u32> {
        self.rows.first().map(|&[row, _]| row)
    }

    /// About the length of its file.
    pub fn bytes(&self) -> usize {
        (self.rows.len() + self.values.len()) * 8 + self.text.len()
    }

    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        let Self { names, rows, values, text } = self;
        let file = PageFile {
            names: names.clone(),
            rows: Blob::of(rows),
            values: Blob::of(values),
            text: Blob(text.as_bytes()),
        };
        EncodedFile::new(FileKind::AttributePage, &file)
    }

    /// The page in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let stored = file.access::<ArchivedPageFile>()?;
        let page = Self {
            names: file.unarchive(&stored.names)?,
            rows: bytemuck::pod_collect_to_vec(&stored.rows),
            values: bytemuck::pod_collect_to_vec(&stored.values),
            text: String::from_utf8(stored.text.to_vec()).map_err(|_| file.invalid("its text is not UTF-8"))?,
        };
        let is_value =
            |&[key, end]: &[u32; 2]| (key as usize / 2) < page.names.len() && page.text.is_char_boundary(end as usize);
        let sound = page.rows.is_sorted_by(|a, b| a[0] < b[0] && a[1] <= b[1])
            && page.rows.iter().all(|&[_, end]| end as usize <= page.values.len())
            && page.values.is_sorted_by_key(|&[_, end]| end)
            && page.values.iter().all(is_value);
        file.require(sound, "its arrays do not agree")?;
        Ok(page)
    }

    /// The attributes of the row at an index.
    fn attributes(&self, index: usize) -> impl Iterator<Item = Attribute<'_>> {
        let span = |pairs: &[[u32; 2]], index: usize| {
            index.checked_sub(1).map_or(0, |before| pairs[before][1] as usize)..pairs[index][1] as usize
        };
        span(&self.rows, index).map(move |value| {
            let [key, _] = self.values[value];
            let text = self.text[span(&self.values, value)].into();
            Attribute { name: self.names[key as usize / 2].as_str().into(), text, is_literal: key % 2 == 1 }
        })
    }
}

/// Each page of a world with the origin of its first row, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AttributeDirectory {
    /// The pages.
    pub pages: Vec<(Origin, FileRef)>,
}

impl AttributeDirectory {
    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The directory in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let directory = Self::from_file(file)?;
        let sound = directory.pages.is_sorted_by_key(|(first, _)| (first.source, first.row))
            && directory.pages.iter().all(|(_, page)| page.kind == FileKind::AttributePage);
        file.require(sound, "its pages are out of order")?;
        Ok(directory)
    }

    /// The page that would hold a row.
    fn page_of(&self, origin: Origin) -> Option<FileRef> {
        let after = self.pages.partition_point(|(first, _)| (first.source, first.row) <= (origin.source, origin.row));
        self.pages[..after].last().filter(|(first, _)| first.source == origin.source).map(|&(_, page)| page)
    }
}

type Opener<'a> = Box<dyn Fn(&FileRef) -> Result<CheckedFile, Error> + 'a>;

/// Looks up the attributes of a world's placements.
pub struct Attributes<'a> {
    open: Opener<'a>,
    directory: AttributeDirectory,
    pages: HashMap<FileRef, AttributePage>,
    cached_bytes: u64,
}

impl<'a> Attributes<'a> {
    /// Those of the world whose index has these settings, and whose files `open` reads.
    pub fn open(
        settings: &Settings,
        open: impl Fn(&FileRef) -> Result<CheckedFile, Error> + 'a,
    ) -> Result<Self, Error> {
        let directory = settings.attributes.map(|file| AttributeDirectory::read(&open(&file)?));
        Ok(Self {
            open: Box::new(open),
            directory: directory.transpose()?.unwrap_or_default(),
            pages: HashMap::new(),
            cached_bytes: 0,
        })
    }

    fn page(&mut self, file: FileRef) -> Result<&AttributePage, Error> {
        if !self.pages.contains_key(&file) {
            if self.cached_bytes > CACHE_BYTES {
                self.pages.clear();
                self.cached_bytes = 0;
            }
            self.pages.insert(file, AttributePage::read(&(self.open)(&file)?)?);
            self.cached_bytes += u64::from(file.bytes);
        }
        Ok(&self.pages[&file])
    }

    /// The attributes of a row, in the order of its source's columns.
    pub fn of(&mut self, origin: Origin) -> Result<Vec<Attribute<'_>>, Error> {
        let Some(file) = self.directory.page_of(origin) else { return Ok(Vec::new()) };
        let page = self.page(file)?;
        let index = page.rows.binary_search_by_key(&origin.row, |&[row, _]| row);
        Ok(index.into_iter().flat_map(|index| page.attributes(index)).collect())
    }

    /// The rows whose attributes pass a test, in order. It reads each page once, and keeps none.
    pub fn rows_where(&self, mut passes: impl FnMut(&[Attribute]) -> bool) -> Result<Vec<Origin>, Error> {
        let mut found = Vec::new();
        for (first, file) in &self.directory.pages {
            let page = AttributePage::read(&(self.open)(file)?)?;
            let passed = (0..page.rows.len()).filter(|&index| passes(&page.attributes(index).collect::<Vec<_>>()));
            found.extend(passed.map(|index| Origin { source: first.source, row: page.rows[index][0] }));
        }
        Ok(found)
    }
}
