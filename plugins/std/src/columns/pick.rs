//! Builds a key, a value or order bytes from a row's fields, without a copy where it can.

use partita_sdk::row::{self, TAB};
use partita_sdk::{Datum, Error, Pack, Result, Type, scan};
use partita_table::notation::NumberStyle;
use partita_table::{
    Arena, Array, DataType, Encoding, Field, Frame, NULL_ORDER, Physical, TextForm, Values, Written, packed,
    scalar,
};

use super::sorting::Sorting;
use super::spec::{ColumnEntry, ReadAs};

/// One column of a key, a value or an order.
#[derive(Debug, Clone)]
pub struct Pick {
    pub entry: ColumnEntry,
    pub slot: usize,
    /// Its index in the frames, and the type of its binary fields there.
    pub index: usize,
    pub data_type: DataType,
    /// Whether a record that lacks it has a null there, instead of being rejected.
    pub may_lack: bool,
    /// Whether markers such as `NA` are null where a number or a time is read.
    pub has_markers: bool,
}

/// A frame, and the index of a row in it.
type At<'a> = (&'a Frame<'a>, usize);

impl Pick {
    /// Whether it takes its field with the spelling that the record has.
    pub fn is_unchanged(&self) -> bool {
        matches!(self.entry.read_as, ReadAs::Text | ReadAs::Typed(_))
    }

    /// Whether every field stays just as it is.
    #[inline(always)]
    fn copies(&self) -> bool {
        matches!(self.entry.read_as, ReadAs::Text | ReadAs::Rest)
    }

    /// Whether this text stays just as it is.
    #[inline(always)]
    fn keeps(&self, text: &[u8]) -> bool {
        self.copies()
            || matches!(&self.entry.read_as, ReadAs::Time(format, _) if format.is_written_as_read(text))
    }

    #[inline(always)]
    fn field<'a>(&self, (frame, row): At<'a>) -> Result<Field<'a>> {
        let field = frame.columns[self.index].field(row);
        if field.encoding == Encoding::Missing && !self.may_lack { Err(self.lack()) } else { Ok(field) }
    }

    #[cold]
    fn lack(&self) -> Error {
        Error::reject(format_args!("the record has no field {}", self.entry.column))
    }

    /// Whether a field of text that is read as a number or a time is null. A last digit rules that out cheaply.
    #[inline(always)]
    fn is_null(&self, field: Field) -> bool {
        let ends_in_digit = field.bytes.last().is_some_and(u8::is_ascii_digit);
        !ends_in_digit && (field.is_null() || self.has_markers && row::is_null_marker(field.bytes))
    }

    #[cold]
    fn reject(&self, reason: String) -> Error {
        Error::reject(format_args!("in field {}, {reason}", self.entry.column))
    }

    #[inline(never)]
    fn write(&self, at: At, form: TextForm, is_key: bool, arena: &Arena, text: &mut Vec<u8>) -> Result {
        let field = self.field(at)?;
        if self.copies() {
            field.write(&self.data_type, form, text);
            return Ok(());
        }
        let field = field.to_text(&self.data_type, arena);
        match &self.entry.read_as {
            _ if self.is_null(field) => {}
            ReadAs::Number(style) => {
                _ = style.read(field.bytes, text).map_err(|reason| self.reject(reason))?
            }
            ReadAs::Time(format, _) if format.is_written_as_read(field.bytes) => {
                text.extend_from_slice(field.bytes)
            }
            ReadAs::Time(format, _) => {
                let moment = format.read(field.bytes).map_err(|reason| self.reject(reason))?;
                moment.write(is_key && format.has_fractions(), text);
            }
            _ => field.write(&self.data_type, form, text),
        }
        Ok(())
    }

    /// The field of a value, once its ending has been applied. A string stays marked only with `marks`.
    #[inline(never)]
    fn converted<'a>(
        &self,
        at: At<'a>,
        marks: bool,
        arena: &'a Arena,
        scratch: &mut Vec<u8>,
    ) -> Result<Field<'a>> {
        if self.copies() {
            return self.field(at).map(|field| if marks { field } else { field.unmarked() });
        }
        scratch.clear();
        self.write(at, TextForm::Verbatim, false, arena, scratch).map(|()| Field::text(arena.copy(scratch)))
    }

    /// Appends bytes that sort as the field does.
    pub fn write_order(&self, at: At, arena: &Arena, scratch: &mut Vec<u8>, order: &mut Vec<u8>) -> Result {
        let (field, start) = (self.field(at)?, order.len());
        let is_timestamp = matches!(
            (&self.entry.read_as, field.encoding),
            (ReadAs::Typed(Sorting::Times), Encoding::Binary)
        );
        let field = match self.data_type {
            DataType::Timestamp(..) if is_timestamp => field,
            _ => field.to_text(&self.data_type, arena),
        };
        match &self.entry.read_as {
            _ if let (DataType::Timestamp(unit, _), Encoding::Binary) = (&self.data_type, field.encoding) => {
                Sorting::write_time_order(
                    i128::from(scalar::signed(field.bytes)) * i128::from(unit.nanos()),
                    order,
                )
            }
            ReadAs::Text | ReadAs::Rest => field.bytes.write_order(order),
            _ if self.is_null(field) => {
                order.extend(NULL_ORDER);
                return Ok(());
            }
            ReadAs::Typed(sorting) => sorting.write_order(field, order),
            // Only a field that ends in a digit is surely no infinity.
            ReadAs::Number(NumberStyle::PLAIN)
                if field.bytes.last().is_some_and(u8::is_ascii_digit)
                    && Written::write_order_of(field.bytes, order).is_some() => {}
            ReadAs::Number(style) => {
                scratch.clear();
                style.read(field.bytes, scratch).map_err(|reason| self.reject(reason))?.write_order(order);
            }
            ReadAs::Time(format, _) => {
                format.read(field.bytes).map_err(|reason| self.reject(reason))?.write_order(order);
            }
        }
        if self.entry.descending {
            order[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(())
    }
}

/// The picks of a key or of a value.
#[derive(Debug)]
pub struct Picks {
    pub picks: Vec<Pick>,
    /// The column that has the fields after the last pick, if they follow it.
    pub extra_fields: Option<usize>,
    form: TextForm,
    /// Whether they make a packed row, whose strings are marked as those of `form` are.
    pub packs: bool,
    is_key: bool,
    buffers: [Vec<u8>; 2],
}

impl Picks {
    pub fn new(picks: Vec<Pick>, form: TextForm, is_key: bool) -> Self {
        Self { picks, extra_fields: None, form, packs: false, is_key, buffers: Default::default() }
    }

    /// The key or the value of one row.
    #[inline(always)]
    pub fn extract<'a>(&'a mut self, frame: &'a Frame, row: usize, arena: &'a Arena) -> Result<Datum<'a>> {
        match &self.picks[..] {
            [] => return Ok(Datum::ABSENT),
            _ if self.packs => return self.pack((frame, row), arena),
            [only]
                if only.copies()
                    && self.extra_fields.is_none()
                    && let Field { bytes, encoding: Encoding::Text } =
                        frame.columns[only.index].field(row)
                    && (self.form == TextForm::Verbatim || !scan::contains(bytes, row::SPECIAL)) =>
            {
                return Ok(Datum::new(bytes));
            }
            _ => {}
        }
        self.join((frame, row), arena)
    }

    #[inline(never)]
    fn join(&mut self, at: At, arena: &Arena) -> Result<Datum<'_>> {
        let joined = &mut self.buffers[0];
        joined.clear();
        for pick in &self.picks {
            let field = at.0.columns[pick.index].field(at.1);
            match field.encoding {
                Encoding::Binary if pick.copies() => field.write(&pick.data_type, self.form, joined),
                _ if pick.keeps(field.bytes) && field.write_if_plain(self.form, at.0.source, joined) => {}
                _ => pick.write(at, self.form, self.is_key, arena, joined)?,
            }
            joined.push(TAB);
        }
        for field in
            self.extra_fields.iter().flat_map(|index| packed::fields(at.0.columns[*index].field(at.1).bytes))
        {
            field.write(&DataType::Null, self.form, joined);
            joined.push(TAB);
        }
        joined.pop();
        Ok(Datum::new(joined))
    }

    #[inline(never)]
    fn pack(&mut self, at @ (frame, row): At, arena: &Arena) -> Result<Datum<'_>> {
        let ([bytes, scratch], marks) = (&mut self.buffers, self.form == TextForm::MarkedRow);
        bytes.clear();
        for pick in &self.picks {
            match &frame.columns[pick.index] {
                array @ Array::Arrow(..) if pick.copies() => array.pack(row, frame.source, bytes),
                Array::Fields(fields)
                    if pick.copies()
                        && (matches!(
                            fields[row].encoding,
                            Encoding::Text | Encoding::Null | Encoding::Binary
                        ) || marks && fields[row].is_string()) =>
                {
                    packed::push_near(fields[row], frame.source, bytes)
                }
                _ => packed::push(pick.converted(at, marks, arena, scratch)?, bytes),
            }
        }
        self.extra_fields
            .iter()
            .for_each(|index| bytes.extend_from_slice(frame.columns[*index].field(row).bytes));
        Ok(Datum::new(bytes))
    }

    /// The values of all rows, as the reducer would get them, unless one is bad or may have any number of fields.
    pub fn frame<'a>(&mut self, frame: &'a Frame, arena: &'a Arena) -> Option<Frame<'a>> {
        let (scratch, marks) = (&mut self.buffers[1], self.form == TextForm::MarkedRow);
        let is_usual = |field: &Field| (field.encoding != Encoding::Missing) & (marks | !field.is_string());
        let column = |pick: &Pick| match &frame.columns[pick.index] {
            array @ Array::Arrow(..) if pick.copies() => Some(array.clone()),
            array @ Array::Fields(fields) if pick.copies() && fields.iter().all(is_usual) => {
                Some(array.clone())
            }
            Array::Constant(_) => pick.converted((frame, 0), marks, arena, scratch).ok().map(Array::Constant),
            _ => {
                let fields =
                    (0..frame.rows()).map(|row| pick.converted((frame, row), marks, arena, scratch).ok());
                fields.collect::<Option<_>>().map(Array::Fields)
            }
        };
        let columns =
            self.extra_fields.is_none().then(|| self.picks.iter().map(column).collect::<Option<_>>())??;
        Some(Frame { columns, ids: frame.ids.clone(), source: frame.source })
    }

    /// Columns in which two rows agree only if they have the same key. They are quicker to make than the key, which may be bad.
    pub fn identities<'a>(&mut self, frame: &'a Frame, arena: &'a Arena) -> Vec<Array<'a>> {
        let column = |pick: &Pick| match &frame.columns[pick.index] {
            // Only a day stands for many different fields.
            array if !matches!(pick.entry.read_as, ReadAs::Time(_, Type::Date)) => array.clone(),
            array => {
                let identity = |row| match array.field(row) {
                    field if field.encoding == Encoding::Text && pick.keeps(field.bytes) => field,
                    // No key that is made has this encoding, so a bad one shares no group.
                    _ => pick
                        .converted((frame, row), true, arena, &mut self.buffers[1])
                        .unwrap_or(Field::MISSING),
                };
                Array::Fields((0..frame.rows()).map(identity).collect())
            }
        };
        self.picks.iter().map(column).collect()
    }

    /// Whether no row of a frame can be bad for it.
    pub fn is_sure(&self, frame: &Frame) -> bool {
        self.picks
            .iter()
            .all(|pick| pick.is_unchanged() && matches!(frame.columns[pick.index], Array::Arrow(..)))
    }

    /// The keys of a frame, if they are all whole numbers.
    pub fn whole_numbers(&self, frame: &Frame) -> Option<Vec<i64>> {
        let [only @ Pick { data_type: DataType::Signed(_), .. }] = &self.picks[..] else { return None };
        let Array::Arrow(_, Physical { nulls: None, values: Values::Fixed(bytes, width) }) =
            &frame.columns[only.index]
        else {
            return None;
        };
        self.is_sure(frame).then(|| match width {
            8 => bytes.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word)).collect(),
            _ => bytes.chunks(*width).map(scalar::signed).collect(),
        })
    }

    /// Whether it is one column of a frame's text, as that stands.
    pub fn is_one_text(&self, frame: &Frame) -> bool {
        matches!(&self.picks[..], [only] if only.copies() && matches!(frame.columns[only.index], Array::Fields(_)))
    }

    /// Whether it has no columns.
    pub fn is_empty(&self) -> bool {
        self.picks.is_empty()
    }
}
