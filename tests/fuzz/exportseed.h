#pragma once

// A small export with one of everything that the parser treats specially.
namespace lscope::test {

inline constexpr const char *exportSeedWeights = R"({"config": {"a.b.weight": {
  "path_name": "weight_0", "is_param": true, "use_pickle": false,
  "tensor_meta": {"dtype": 7, "layout": 7, "requires_grad": true, "device": {"type": "cpu"},
                  "sizes": [{"as_int": 4}], "strides": [{"as_int": 1}], "storage_offset": {"as_int": 0}}}}})";

inline constexpr const char *exportSeedProgram =
    R"json({
"schema_version": {"major": 8, "minor": 20},
"range_constraints": {"s0": {"min_val": 3, "max_val": null}},
"guards_code": ["L['x'].size()[0] % 2 == 0"],
"graph_module": {
  "module_call_graph": [{"fqn": "", "signature": {"forward_arg_names": ["x", "mode"], "in_spec":
    "[1,{\"type\":\"t\",\"children_spec\":[{\"type\":\"t\",\"children_spec\":[{\"type\":null}]},)json"
    R"json({\"type\":\"builtins.dict\",\"context\":[\"mode\"],\"children_spec\":[{\"type\":null}]}]}]"}},
    {"fqn": "a.b"}, {"fqn": "a.b@1"}],
  "signature": {
    "input_specs": [{"parameter": {"parameter_name": "a.b.weight"}}, {"user_input": {}}, {"constant_input": {}}],
    "output_specs": [{"parameter_mutation": {"parameter_name": "a.b.weight"}}, {"user_output": {}}]},
  "graph": {
    "inputs": [{"as_tensor": {"name": "w"}}, {"as_tensor": {"name": "x"}}, {"as_string": "fast"}],
    "outputs": [{"as_tensor": {"name": "y"}}, {"as_tensor": {"name": "z"}}],
    "tensor_values": {"x": {"dtype": 7, "device": {"type": "cpu"}, "sizes": [
      {"as_expr": {"expr_str": "Mul(Integer(2), Symbol('s0'))", "hint": {"as_int": 6}}}, {"as_int": 4}]}},
    "nodes": [
      {"target": "_operator.gt", "metadata": {}, "outputs": [{"as_sym_bool": {"as_name": "c"}}],
       "inputs": [{"name": "a", "arg": {"as_float": "Infinity"}}, {"name": "b", "arg": {"as_sym_int": {"as_int": 1}}}]},
      {"target": "torch.ops.higher_order.wrap_with_set_grad_enabled", "outputs": [{"as_tensor": {"name": "y"}}],
       "metadata": {"nn_module_stack": "k,,m.Net;ka,a,m.Block"},
       "inputs": [{"arg": {"as_bool": false}}, {"arg": {"as_graph": {"graph": {
         "inputs": [{"as_tensor": {"name": "p"}}], "outputs": [{"as_tensor": {"name": "q"}}],
         "nodes": [{"target": "torch.ops.aten.split.Tensor", "outputs": [{"as_tensors": [{"name": "q"}]}],
           "metadata": {"nn_module_stack": "k,,m.Net;ka,a,m.Block;kb@1,a.b,m.Cut",
                        "stack_trace": "File \"m.py\", line 3, in forward"},
           "inputs": [{"name": "self", "arg": {"as_tensor": {"name": "p"}}}]}]}}}},
         {"arg": {"as_tensor": {"name": "x"}}}]},
      {"target": "torch.ops.higher_order.with_effects", "metadata": {},
       "outputs": [{"as_tensor": {"name": "token"}}, {"as_none": true}],
       "inputs": [{"arg": {"as_none": true}}, {"arg": {"as_operator": "torch.ops.aten._print.default"}},
         {"name": "", "arg": {"as_string": "text"}}]},
      {"target": "torch.ops.aten.to.dtype_layout", "metadata": {}, "outputs": [{"as_tensor": {"name": "moved"}}],
       "inputs": [{"name": "self", "arg": {"as_tensor": {"name": "x"}}}, {"name": "dtype", "arg": {"as_scalar_type": 7}}]},
      {"target": "torch.ops.higher_order.cond", "metadata": {}, "outputs": [],
       "inputs": [{"arg": {"as_sym_bool": {"as_name": "c"}}},
         {"arg": {"as_graph": {"graph": {"inputs": [], "outputs": [], "nodes": []}}}},
         {"arg": {"as_graph": {"graph": {"inputs": [], "outputs": [], "nodes": []}}}}, {"arg": {"as_tensors": []}}]},
      {"target": "torch.ops.higher_order.map_impl", "metadata": {}, "outputs": [{"as_tensor": {"name": "z"}}],
       "inputs": [{"arg": {"as_graph": {"graph": {
         "inputs": [{"as_tensor": {"name": "p"}}, {"as_tensor": {"name": "r"}}],
         "outputs": [{"as_tensor": {"name": "q"}}],
         "nodes": [{"target": "torch.ops.aten.permute.default", "metadata": {},
           "outputs": [{"as_tensor": {"name": "q"}}],
           "inputs": [{"name": "self", "arg": {"as_tensor": {"name": "r"}}}]}]}}}},
         {"arg": {"as_tensors": [{"name": "y"}]}}, {"arg": {"as_tensors": [{"name": "w"}]}}]}]}}})json";

} // namespace lscope::test
