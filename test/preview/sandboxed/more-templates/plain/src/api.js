export default () => "Nothing yet";
