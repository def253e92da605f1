//! Undoes the choices that rustfmt makes by line length: trailing commas, braces around the body
//! of an arm or closure, and the semicolon after a final jump.
//!
//! This works on the syntax tree, where a one-element tuple and a parenthesis are different nodes.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ReturnType, Stmt, Token};

/// Macros known to take a list of expressions. To any other, a comma may mean something.
const LIST_MACROS: &str = "anyhow assert assert_eq assert_ne bail concat debug_assert \
    debug_assert_eq debug_assert_ne ensure eprint eprintln format format_args panic print println \
    unreachable vec write writeln";

pub struct Canonical;

/// Visitors that end a node's list with a comma.
macro_rules! close_lists {
    ($($visit:ident: $node:ident.$list:ident,)*) => {$(
        fn $visit(&mut self, node: &mut syn::$node) {
            close(&mut node.$list);
            visit_mut::$visit(self, node);
        }
    )*};
}

impl VisitMut for Canonical {
    close_lists! {
        visit_angle_bracketed_generic_arguments_mut: AngleBracketedGenericArguments.args,
        visit_expr_array_mut: ExprArray.elems,
        visit_expr_call_mut: ExprCall.args,
        visit_expr_method_call_mut: ExprMethodCall.args,
        visit_expr_struct_mut: ExprStruct.fields,
        visit_expr_tuple_mut: ExprTuple.elems,
        visit_fields_named_mut: FieldsNamed.named,
        visit_fields_unnamed_mut: FieldsUnnamed.unnamed,
        visit_generics_mut: Generics.params,
        visit_item_enum_mut: ItemEnum.variants,
        visit_parenthesized_generic_arguments_mut: ParenthesizedGenericArguments.inputs,
        visit_pat_slice_mut: PatSlice.elems,
        visit_pat_struct_mut: PatStruct.fields,
        visit_pat_tuple_mut: PatTuple.elems,
        visit_pat_tuple_struct_mut: PatTupleStruct.elems,
        visit_signature_mut: Signature.inputs,
        visit_type_bare_fn_mut: TypeBareFn.inputs,
        visit_type_tuple_mut: TypeTuple.elems,
        visit_use_group_mut: UseGroup.items,
        visit_where_clause_mut: WhereClause.predicates,
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        visit_mut::visit_arm_mut(self, arm);
        unwrap_block(&mut arm.body);
        arm.comma = Some(Default::default());
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        visit_mut::visit_expr_closure_mut(self, closure);
        if matches!(closure.output, ReturnType::Default) {
            unwrap_block(&mut closure.body);
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        if let Some(Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), semicolon)) =
            block.stmts.last_mut()
        {
            *semicolon = None;
        }
    }

    fn visit_meta_list_mut(&mut self, list: &mut syn::MetaList) {
        let mut tokens = Vec::from_iter(list.tokens.clone());
        tokens.pop_if(|last| matches!(last, TokenTree::Punct(punct) if punct.as_char() == ','));
        list.tokens = tokens.into_iter().collect();
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let name = call.path.segments.last().map(|last| last.ident.to_string());
        if LIST_MACROS.split(' ').any(|known| Some(known) == name.as_deref())
            && let Ok(mut arguments) = call.parse_body_with(Punctuated::parse_terminated)
        {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            close(&mut arguments);
            call.tokens = arguments.into_token_stream();
        }
    }
}

fn close<T>(list: &mut Punctuated<T, Token![,]>) {
    if !list.empty_or_trailing() {
        list.push_punct(Default::default());
    }
}

fn unwrap_block(body: &mut Expr) {
    if let Expr::Block(syn::ExprBlock { attrs, label: None, block }) = body
        && attrs.is_empty()
        && let [Stmt::Expr(only, None)] = block.stmts.as_mut_slice()
    {
        *body = std::mem::replace(only, Expr::PLACEHOLDER);
    }
}
